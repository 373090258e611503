from pilot.access.services.sign_in import forget_sign_ins
from pilot.jobs.registry import every

every(300)(forget_sign_ins)
