"""Keep a camera's password out of everything that is shown or stored."""

import re


def scrubbed(url: str) -> str:
    """The address without user, password or query.

    Passwords are typed unescaped, so everything up to the last `@` goes. Some cameras take the
    password in the path, as `/user=admin_password=secret_channel=1`, so a path stops at its first `=`.
    """
    scheme, _, rest = url.partition("://")
    if re.search(r"[?/].*=.*@", rest):  # this `@` may be in a password in the query, or end one that holds `?` and `=`
        return f"{scheme}://camera"
    host, slash, path = re.split(r"[?#;]", rest.rpartition("@")[2])[0].partition("/")
    if not re.fullmatch(r"(\[[\da-fA-F:.]+\]|[\w.-]+)(:\d{1,5})?", host):
        host = "camera"
    return f"{scheme}://{host}{slash}{re.sub(r'[^/]*=.*', '', path)}"
