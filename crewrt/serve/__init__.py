"""An HTTP API and a page for starting, watching and approving runs, as an ASGI app.

server = Server(crew, user=current_user)
app = FastAPI(lifespan=server.lifespan)
app.mount("/crews", server)
"""

from importlib.util import find_spec

from crewrt.errors import DefinitionError

if not all(map(find_spec, ("fastapi", "python_multipart", "sse_starlette", "uvicorn"))):
    raise DefinitionError(
        "Serving needs crewrt's `serve` extra: pip install fastapi python-multipart sse-starlette uvicorn."
    )

from crewrt.serve.server import Server
from crewrt.serve.shapes import User

__all__ = ["Server", "User"]
