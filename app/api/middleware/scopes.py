"""What a key of limited scope may do. An operation that is not listed here needs the scope `all`."""

import re

from app.settings import KeyScope

KEY_NAME = "betimes.key_name"  # where a request's ASGI scope has it, for the log
_NETWORK = "/v1/networks/[^/]+"
_ALLOWED = {
    "query": [
        "(GET|HEAD) .*",
        f"POST {_NETWORK}/(route|advice|evaluate|departures|matrix|reach|policy|stops)",
        f"POST {_NETWORK}/(match|match/import|reliability)",
        "POST /(route|table|trip|nearest|match)/v1/.+",
        "POST /v1/models/[^/]+/(infer|influence|track)",
        "POST /v1/jobs(/import|/import-pairs|/[^/]+/(cancel|resume))?",
    ],
    "feed": [
        f"POST {_NETWORK}/readings(/import)?",
        f"(PUT|DELETE) {_NETWORK}/incidents/.+",
        f"GET {_NETWORK}/(traffic|incidents|incidents/.+)",
    ],
    "all": [".*"],
}
_PATTERNS = {scope: re.compile("|".join(requests), re.DOTALL) for scope, requests in _ALLOWED.items()}


def allows(scope: KeyScope, method: str, path: str) -> bool:
    return bool(_PATTERNS[scope].fullmatch(f"{method} {path}"))
