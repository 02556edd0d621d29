"""Where a file is: on this machine, or in an object store that fsspec can reach."""

import glob
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast
from urllib.parse import urlsplit

from gx_fairness.core.errors import ConfigError, DataError, FairnessError, import_extra, listing
from gx_fairness.core.secrets import holds_password, without_passwords
from gx_fairness.storage.walking import files_in, matching

VARIABLE = re.compile(r"\$\{(\w+)\}")
NOT_A_PATH = (
    "a file's path belongs here, or a URL such as s3://, gs:// or az:// without a password. To "
    'read a database, write in the config `data: {url: "${DATABASE_URL}", table: NAME}`, and '
    "`remediate.output_table` to write to it"
)
_AZURE = ("az", "abfs", "abfss")
# The module and the extra for each object store. These have no folders, and a file shows in them
# only once all of it has arrived.
STORES = {
    **dict.fromkeys(("s3", "s3a"), ("s3fs", "s3")),
    **dict.fromkeys(("gs", "gcs"), ("gcsfs", "gcs")),
    **dict.fromkeys(_AZURE, ("adlfs", "azure")),
}
_SCHEME = re.compile(r"([a-z][\w+.-]+)://", re.IGNORECASE)
_ADDRESS = re.compile(r"^\s*[a-z][\w+.:-]+:/|\w\w://|^[^\s:/]{2,}:.*@|\b(password|pwd)\s*=", re.I)


def expand(text: str, escape: Callable[[str], str] = str) -> str:
    """Replace each `${NAME}` by that environment variable."""

    def look_up(match: re.Match[str]) -> str:
        if not os.environ.get(match[1]):
            raise ConfigError(f"The config uses {match[0]}, but that variable is not set.")
        return escape(os.environ[match[1]])

    return VARIABLE.sub(look_up, text)


def is_address(text: object) -> bool:
    """Whether it looks like a URL or a connection string, which may hold a password."""
    return bool(_ADDRESS.search(str(text)))


def is_remote(path: object) -> bool:
    return not isinstance(path, os.PathLike) and hasattr(path, "storage_options")


def as_text(given: Any) -> Any:
    """Return text that means the same place. Anything else is left for the field's own check."""
    if not is_remote(given):
        return str(given) if isinstance(given, Path) else given
    text = str(locate(given))
    if lost := given.storage_options.keys() - cast(Any, locate(text)).storage_options.keys():
        raise ConfigError(
            f"The address {text} cannot hold the option(s) {listing(sorted(lost))}. Set them in "
            "the environment, or in fsspec's configuration."
        )
    return text


def locate(given: Any, folder: Path = Path()) -> Path:
    """The place that a user's path or URL means. For a URL it is a UPath, which acts as a Path."""
    if is_remote(given):
        from gx_fairness.storage.remote_paths import RemotePath

        return cast(Path, RemotePath(given))
    if not (text := os.fspath(given)):  # as from a variable that the shell did not know
        raise ConfigError("A path is empty.")
    if not _SCHEME.match(text) and os.path.lexists(folder / text):
        return Path(folder, text)
    text = expand(text)
    if not is_address(text):
        return folder / Path(text).expanduser()
    scheme = _SCHEME.match(text)
    if scheme is None or holds_password(text):
        raise ConfigError(f"This URL cannot be used: {NOT_A_PATH}.")
    return _remote(scheme[1].lower(), text[scheme.end() :])


def as_place(address: str) -> Path:
    """For comparing addresses, and for their names. It needs no client for the store."""
    scheme = _SCHEME.match(address)
    if scheme is None or scheme[1] == "file":
        return Path(address.removeprefix("file://"))
    store = STORES.get(scheme[1].lower(), (scheme[1],))[0]
    return Path("/", f"{store}:", urlsplit(address).netloc, urlsplit(address).path.lstrip("/"))


def place_of(path: Any) -> Path:
    """Return one spelling for each place."""
    return as_place(with_account(path)) if is_remote(path) else Path(os.path.realpath(path))


def with_account(remote: Any) -> str:
    """Return an address that names its Azure account, as other libraries need it."""
    if remote.protocol not in _AZURE:
        return str(remote)
    container, _, key = remote.path.partition("/")
    with reaching("reach", remote):  # only the client knows which account is the default
        account = remote.fs.service_client.account_name
    return f"abfss://{container}@{account}.dfs.core.windows.net/{key}"


def _remote(scheme: str, rest: str) -> Path:
    import fsspec

    from gx_fairness.storage.remote_paths import RemotePath

    if scheme == "file":
        return Path(RemotePath(f"file://{rest}").path)
    # Another run may have written since this process last looked.
    options: dict[str, Any] = {"use_listings_cache": False}
    if scheme in STORES:
        import_extra(*STORES[scheme])
    elif scheme in ("sftp", "ssh"):  # whose client keeps no listings, and refuses that option
        import_extra("paramiko", "sftp")
        from gx_fairness.storage.known_hosts import KnownHostsOnly

        options = {"host_key_policy": KnownHostsOnly}
    try:
        fsspec.get_filesystem_class(scheme)
        path: Any = RemotePath(f"{scheme}://{rest}", **options)
    except ValueError:
        raise ConfigError(f"{scheme}:// is no known place for files: {NOT_A_PATH}.") from None
    except ImportError as error:
        raise ConfigError(f"{scheme}:// needs another package: {error}") from None
    # Given a connection string, adlfs goes to its account whichever one the address names.
    account = path.storage_options.get("account_name")
    if account and account != path.fs.service_client.account_name:
        raise ConfigError(f"Azure's connection string is for another account than {path}.")
    return cast(Path, path)


@contextmanager
def reaching(purpose: str, path: Path) -> Iterator[None]:
    """Each store's client has errors of its own, so for a remote path any is taken to be one."""
    try:
        yield
    except FairnessError:
        raise
    except Exception as error:
        if not (isinstance(error, OSError) or is_remote(path)):
            raise
        # A store's client sees a file as bytes, so its errors quote no cell.
        reason = getattr(error, "strerror", None) or error
        if isinstance(error, FileNotFoundError) and is_remote(path):
            reason = "there is no such bucket or file"
        raise DataError(without_passwords(f"Cannot {purpose} {path}: {reason}.")) from error


def matches(pattern: Path, path: Path) -> bool:
    """Whether the path is, or would be, among the files of a glob, or in one of its folders."""
    if not glob.has_magic(str(pattern)) or pattern.exists():
        return False
    from fsspec.utils import glob_translate

    wanted, found = (each if is_remote(each) else each.absolute() for each in (pattern, path))
    expression = re.compile(glob_translate(os.path.normpath(str(wanted))))
    return any(expression.match(os.path.normpath(str(each))) for each in [found, *found.parents])


@contextmanager
def local_copies(
    paths: Sequence[Path], skipped: Callable[[list[Path]], set[Path]]
) -> Iterator[list[Path]]:
    """The same files, folders and globs on this machine. Errors name the places that were given.

    A copy cannot change while it is checked, and every reader can open it.
    """
    if not any(map(is_remote, paths)):
        yield list(paths)
        return
    with TemporaryDirectory(prefix="gx_fairness_") as folder:
        # One folder for each bucket, so that a file that is named twice is copied to one place.
        buckets = {place_of(top): top for top in map(_bucket, filter(is_remote, paths))}
        homes = {place: Path(folder, f"copy-{index}-") for index, place in enumerate(buckets)}

        def with_places_given(message: str) -> str:
            for place, home in homes.items():
                message = message.replace(f"{home}{os.sep}", _with_slash(buckets[place]))
                message = message.replace(str(home), str(buckets[place]))
            return message

        try:
            yield [
                _copied(path, homes[place_of(_bucket(path))], skipped) if is_remote(path) else path
                for path in paths
            ]
        except FairnessError as error:
            raise error.reworded(with_places_given) from error


def _bucket(path: Path) -> Path:
    return [path, *path.parents][-1]


def in_store_of(remote: Path, name: str) -> Path:
    """Return the path of a name that the store's client has listed."""
    top: Any = _bucket(remote)
    return cast(Path, top / name.removeprefix(top.path.rstrip("/")).lstrip("/"))


def _with_slash(path: Path) -> str:
    return f"{str(path).removesuffix('/')}/"


def _names_at(remote: Any) -> list[str]:
    store, root, pattern = remote.fs, remote, list[str]()
    # As on this machine, a folder that exists is no pattern, even if its name has brackets.
    while glob.has_magic(root.path) and not root.exists():
        root, pattern = root.parent, [root.name, *pattern]
    if remote.protocol not in STORES:
        files: list[Any] = [file for each in matching(root, pattern) for file in files_in(each)]
        return sorted(file.path for file in files)
    found = [root.path]
    if pattern:
        found = store.glob("/".join([glob.escape(root.path.rstrip("/")), *pattern]))
    return [name for each in found for name in store.find(each) if not name.endswith("/")]


def _copied(remote: Any, home: Path, skipped: Callable[[list[Path]], set[Path]]) -> Path:
    store, base = remote.fs, cast(Any, _bucket(remote)).path.rstrip("/")
    with reaching("read", remote):
        files = {name: in_store_of(remote, name) for name in _names_at(remote)}
        if not files:
            raise DataError(f"There is no file {remote}.")
        copies: dict[Path, str] = {}
        unneeded = skipped(list(files.values()))
        for name in (name for name, file in files.items() if file not in unneeded):
            target = home / name.removeprefix(base).lstrip("/")
            if ".." in target.parts:
                raise DataError(f"Cannot read {remote}: a name in it leads out of its folder.")
            if (other := copies.setdefault(target, name)) != name:
                raise DataError(f"Cannot read {remote}: {other} and {name} make one path.")
            target.parent.mkdir(parents=True, exist_ok=True)
            store.get_file(name, str(target))
    return home / str(remote.path).removeprefix(base).lstrip("/")
