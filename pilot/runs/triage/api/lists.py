from collections.abc import Callable, Sequence

from django.http import HttpResponse, JsonResponse
from pydantic import BaseModel

from pilot.storage.keyset import Listing, M
from pilot.web.api import ApiView
from pilot.web.paging import PageQuery, paginate


class ListView(ApiView):
    def page_together(
        self, listing: Listing[M], query: PageQuery, rows: Callable[[list[M]], Sequence[BaseModel]]
    ) -> HttpResponse:
        """As `page`, for rows whose figures are read for the whole page at once."""
        page = paginate(listing, query)
        here = self.request.build_absolute_uri(self.request.path)
        links = {name: link and here + link for name, link in (("next", page.next), ("previous", page.previous))}
        return JsonResponse({**links, "results": [row.model_dump(mode="json") for row in rows(page.rows)]})
