"""Keep a camera's password out of everything that is shown or stored.

`scrubbed` is applied where text leaves the program: in the errors of `counter.core.errors`, on the command line's
stderr
and in the server's refusals. Code that writes a message need not think of it.
"""

import re

# A typed password may hold anything, spaces too, so a login runs to the line's last `@`. An address that was taken
# for a path has lost a slash, or had both turned round.
_LOGIN = r"[^\s/\\:@]*:[^\n]{0,999}@"
_ADDRESS = re.compile(
    rf"(?P<scheme>[a-z][a-z0-9+]{{1,9}}):[/\\]+(?P<rest>(?:{_LOGIN})?[^\s/\\]\S*?)(?P<end>[:;,.)'\"]{{0,3}})(?=\s|$)",
    re.I,
)
_BARE_LOGIN = re.compile(r"(?<![\w.-])[a-z][\w.-]*:[^\s/\\]\S{0,999}@", re.I)


def scrubbed(text: str) -> str:
    """Each address cut down to its scheme, host and port. Cameras take passwords in the path and the query too."""
    text = _ADDRESS.sub(lambda found: f"{found['scheme']}://{_host(found['rest'])}{found['end']}", text)
    return _BARE_LOGIN.sub("", text)


def is_address(text: str) -> bool:
    return bool(_ADDRESS.match(text))


def camera_name(url: str) -> str:
    """`scrubbed`, for text that is one address from end to end."""
    scheme, _, rest = url.partition("://")
    return f"{scheme}://{_host(rest)}"


def _host(rest: str) -> str:
    """Where it is unclear which part is the host, it is not shown."""
    starts_with_login = re.match(r"[^/\\:@]*:(?!\d+[/\\?#])|[^/\\?#]*@[^@]*$", rest)
    if "@" in rest and (not starts_with_login or re.search(r"[?/\\].*=.*@", rest)):
        return "camera"
    host = re.split(r"[/\\?#;]", rest.rpartition("@")[2])[0]
    return host if re.fullmatch(r"(\[[\da-fA-F:.]+\]|[\w.-]+)(:\d{1,5})?", host) else "camera"
