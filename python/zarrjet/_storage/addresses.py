"""Tells whether two places lead to the same keys, however each is spelled."""

import itertools
import os
import re
from collections.abc import Iterable
from urllib.parse import unquote

from zarrjet import _native
from zarrjet._storage.calls import without_secrets
from zarrjet._storage.location import Place, is_url

_AZURE_HOST = re.compile(r"(\w+)\.(\w+\.)*(blob|dfs)\.", re.IGNORECASE)


def _parts(url: str) -> tuple[str, str]:
    """Its Azure account if it names one, and the rest in one spelling that ends in a slash."""
    scheme, _, rest = url.partition("://")
    scheme = _native.remote_scheme(f"{scheme}://") or scheme.lower()
    if scheme in ("http", "https"):
        scheme, rest = "http", unquote(re.split("[?#]", rest)[0])
    authority, _, path = rest.partition("/")
    container, _, host = authority.rpartition("@")
    account = _AZURE_HOST.match(host) if scheme in ("az", "http") else None
    if account and scheme == "http":
        scheme, (container, _, path) = "az", path.partition("/")
    place = f"{scheme}://{container if account else host}/{path.strip('/')}"
    return account[1].lower() if account else "", place.rstrip("/") + "/"


def overlap(one: str, other: str) -> bool:
    """Whether one may hold the other. A URL that names no account may be in any."""
    (account, place), (other_account, other_place) = _parts(one), _parts(other)
    if account and other_account and account != other_account:
        return False
    return place.startswith(other_place) or other_place.startswith(place)


def shown_url(url: str) -> str:
    """Without its password and query, though it may hold spaces."""
    return without_secrets(url.partition("?")[0])


def overlapping(places: Iterable[Place], other: Place) -> tuple[str, str] | None:
    """The addresses of one of `places` and of `other`, if either holds the other."""
    addresses = {address for place in places for address in _addresses(place)}
    for ours, theirs in itertools.product(addresses, _addresses(other)):
        alike = is_url(ours) and is_url(theirs) and overlap(ours, theirs)
        if alike or ours.startswith(theirs) or theirs.startswith(ours):
            return ours, theirs
    return None


def _addresses(place: Place) -> list[str]:
    """Each ends in a slash, so that it begins those of all that lies below."""
    path, provider = os.fsdecode(place.path), place.access and place.access.provider
    names = [f"{provider.name}/{path}"] if provider else []
    if where := provider.url_of(path) if provider else path:
        local = where.startswith("file://") or not is_url(where)
        names.append(os.path.realpath(where.removeprefix("file://")) if local else shown_url(where))
    return [name.rstrip("/") + "/" for name in names]
