"""How a page or an API call is declared: each with the right that it needs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from mspp_dagster.model.schema.access import Right

__all__ = ["DeclaredRoute", "Right", "Routes"]

Handler = TypeVar("Handler", bound=Callable[..., Any])


@dataclass(frozen=True)
class DeclaredRoute:
    method: str
    path: str
    right: Right
    large: bool
    """Whether its body may be an upload."""
    handler: Callable[..., Any]
    options: dict[str, Any]
    """For FastAPI's `add_api_route`."""


class Routes(list[DeclaredRoute]):
    def get(self, path: str, right: Right, **options: Any) -> Callable[[Handler], Handler]:
        return self.route("GET", path, right, **options)

    def post(
        self, path: str, right: Right, *, large: bool = False, **options: Any
    ) -> Callable[[Handler], Handler]:
        return self.route("POST", path, right, large=large, **options)

    def route(
        self, method: str, path: str, right: Right, *, large: bool = False, **options: Any
    ) -> Callable[[Handler], Handler]:
        def declare(handler: Handler) -> Handler:
            self.append(DeclaredRoute(method, path, right, large, handler, options))
            return handler

        return declare
