"""Who may open the dashboard: anyone at this machine, or those on a list who have signed in."""

import tomllib
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated

from pydantic import AnyHttpUrl, BaseModel, Field, ValidationError

from recsys_core.errors import InputError


class Provider(BaseModel):
    """Streamlit's OIDC settings."""

    redirect_uri: AnyHttpUrl
    cookie_secret: str = Field(min_length=32)
    client_id: str
    client_secret: str
    server_metadata_url: AnyHttpUrl


class SignIn(BaseModel):
    # E-mail addresses, or `@example.com` for a whole domain.
    allow: list[Annotated[str, Field(pattern=r"^[^@\s]*@[^@\s]+$")]] = Field(min_length=1)
    auth: Provider

    @classmethod
    def read(cls, file: Path) -> "SignIn":
        try:
            return cls.model_validate(tomllib.loads(file.read_text(encoding="utf-8-sig")))
        except ValidationError as error:
            first = error.errors()[0]
            setting = ".".join(map(str, first["loc"]))
            raise InputError(f"{file}: `{setting}`: {first['msg']}.") from None
        except ValueError as error:
            raise InputError(f"{file} is not TOML: {error}.") from None

    def admits(self, claims: dict[str, object]) -> bool:
        """Whether the provider's claims about a visitor put them on the list."""
        email = str(claims.get("email") or "").lower()
        if "@" not in email or str(claims.get("email_verified", True)).lower() != "true":
            return False
        allowed = {entry.lower() for entry in self.allow}
        return email in allowed or email[email.rindex("@") :] in allowed


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
