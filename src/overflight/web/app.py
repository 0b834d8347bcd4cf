"""The application that `overflight serve` runs: the page and the API."""

from fastapi import Depends, FastAPI
from fastapi.security import HTTPBearer

from overflight.jobs.service import Service
from overflight.web.api import api_routes
from overflight.web.page import page_app
from overflight.web.pictures import library_routes, review_routes, view_routes
from overflight.web.problems import explain_problems


def service_app(service: Service, token: str | None = None) -> FastAPI:
    app = page_app(token)
    explain_problems(app)
    # The guard checks the token; this only tells of it in the OpenAPI description.
    app.include_router(
        api_routes(service), dependencies=[Depends(HTTPBearer(auto_error=False))] if token else []
    )
    for routes in (library_routes, view_routes, review_routes):
        app.include_router(routes(service))
    return app
