"""Runs one chain to its end in a line of worker processes, each of which is killed at the next port call.

Usage: crashing.py FOLDER URL. A call dies once before the system hears of it, or once after it did, before its
checkpoint. The workers are forks, so that each costs a start of the engine but no imports.
"""

import os
import signal
import sys
from pathlib import Path

from pilot.durable import ChainShadowRequest, Connection, Engine, HttpAdapter
from tests.durable.support import TOKEN

folder, url = Path(sys.argv[1]), sys.argv[2]


class Doomed:
    def __init__(self):
        self._adapter = HttpAdapter(url, TOKEN)

    def __getattr__(self, port):
        def call(*arguments):
            stage = next((argument.stage_ref for argument in arguments if hasattr(argument, "stage_ref")), "")
            name = f"{port} {stage or arguments[0] if stage or isinstance(arguments[0], str) else ''}".strip()
            if port == "compile_stage":
                die_once(f"before {name}")
            answer = getattr(self._adapter, port)(*arguments)
            with (folder / "calls").open("a") as calls:
                print(name, file=calls)
            die_once(name)
            return answer

        return call


def die_once(point):
    if not (mark := folder / f"killed {point}").exists():
        mark.touch()
        os.kill(os.getpid(), signal.SIGKILL)


def work():
    connection = Connection(Doomed(), sandbox=True, write_comparisons=True)
    engine = Engine.sqlite(folder / "engine.sqlite3", connections={"jobs": connection})
    engine.start()
    request = ChainShadowRequest(connection="jobs", project_id="crashes", chain_ref="hotfix", input_ref="jira:AB-1")
    print(engine.result(engine.submit(request, "the-chain")).model_dump_json(), flush=True)


for _ in range(50):
    if (worker := os.fork()) == 0:
        try:
            work()
        finally:
            os._exit(0)
    if not os.WIFSIGNALED(os.waitpid(worker, 0)[1]):
        break
