"""How a page or an API call is declared: each with the right that it needs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from mspp_dagster.console.rights import OperationRights
from mspp_dagster.model.schema.access import Right

__all__ = ["DeclaredRoute", "Right", "Routes"]

Handler = TypeVar("Handler", bound=Callable[..., Any])


@dataclass(frozen=True)
class DeclaredRoute:
    """A page or a call, with its handler and the rights that it needs."""

    method: str
    path: str
    needs: OperationRights
    large: bool
    """Whether its body may be an upload."""
    handler: Callable[..., Any]
    options: dict[str, Any]
    """For FastAPI's `add_api_route`."""


class Routes(list[DeclaredRoute]):
    """The routes of one module, which its handlers join through decorators."""

    def get(self, path: str, needs: Right | OperationRights, **options: Any) -> Callable[[Handler], Handler]:
        return self.route("GET", path, needs, **options)

    def post(
        self, path: str, needs: Right | OperationRights, *, large: bool = False, **options: Any
    ) -> Callable[[Handler], Handler]:
        return self.route("POST", path, needs, large=large, **options)

    def route(
        self, method: str, path: str, needs: Right | OperationRights, *, large: bool = False, **options: Any
    ) -> Callable[[Handler], Handler]:
        rights = OperationRights(needs) if isinstance(needs, Right) else needs

        def declare(handler: Handler) -> Handler:
            self.append(DeclaredRoute(method, path, rights, large, handler, options))
            return handler

        return declare
