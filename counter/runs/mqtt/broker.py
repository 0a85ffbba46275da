"""A broker's address, as the site file gives it."""

import re
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import unquote

from counter.config.variables import with_variables
from counter.core.errors import InputError

PORTS = {"mqtt": 1883, "mqtts": 8883}
# A typed password may hold anything, so the login runs to the last `@`.
ADDRESS = re.compile(
    r"(?P<scheme>mqtts?)://(?:(?P<user>[^:]*)(?::(?P<password>.*))?@)?"
    r"(?P<host>\[[\da-f:.]+\]|(?:[\w-]{1,63}\.)*[\w-]{1,63}\.?)(?::(?P<port>\d{1,5}))?/?",
    re.IGNORECASE | re.ASCII,
)
LONGEST_ADDRESS = 4000  # characters; some brokers take a long token as the password


@dataclass(frozen=True)
class Broker:
    """Its text is the address with no login."""

    scheme: str
    host: str
    port: int
    user: str | None = field(repr=False)
    password: str | None = field(repr=False)

    @classmethod
    def at(cls, typed: str) -> Self:
        address = with_variables("mqtt", typed).strip()
        parts = ADDRESS.fullmatch(address) if len(address) <= LONGEST_ADDRESS else None
        if not parts or not 0 < int(parts["port"] or 1) <= 65535:
            raise InputError(
                "mqtt: is not a broker's address; write it as mqtt://host:1883 or mqtts://host:8883, with no path, "
                "and with any login as for a camera"
            )
        scheme, user, password = parts["scheme"].lower(), parts["user"], parts["password"]
        port = int(parts["port"] or PORTS[scheme])
        return cls(scheme, parts["host"], port, user and unquote(user), password and unquote(password))

    def __str__(self) -> str:
        return f"{self.scheme}://{self.host}:{self.port}"
