"""Why a source could not be read. Only the name of a fault is stored or sent: an engine's own words may be private."""

from enum import StrEnum


class SourceFault(StrEnum):
    UNREACHABLE = "unreachable"
    UNTRUSTED = "untrusted_certificate"
    TIMEOUT = "timeout"
    BUSY = "busy"
    FAILING = "failing"
    NO_SECRET = "no_secret"
    UNAUTHORIZED = "unauthorized"
    NOT_FOUND = "not_found"
    REDIRECTED = "redirected"
    REFUSED = "refused"
    UNEXPECTED = "unexpected_answer"
    TOO_LARGE = "too_large"
    NOT_INSTALLED = "not_installed"

    @property
    def explained(self) -> str:
        return _EXPLAINED[self]


_EXPLAINED = {
    SourceFault.UNREACHABLE: "the engine cannot be reached; check `url`, and that the engine is running",
    SourceFault.UNTRUSTED: "the engine's certificate is not trusted; name your company's authority in SSL_CERT_FILE",
    SourceFault.TIMEOUT: "the engine did not answer in time",
    SourceFault.BUSY: "the engine is busy or unavailable",
    SourceFault.FAILING: "the engine answers with an error of its own; its log says why",
    SourceFault.NO_SECRET: (
        "the variable that `password_env` or `token_env` names is not set, or is not one line;"
        " or a certificate's file cannot be read"
    ),
    SourceFault.UNAUTHORIZED: "the engine refused the sign-in; check the user, its password or token, and its rights",
    SourceFault.NOT_FOUND: "the engine's API is not at that address; check `url`, and Temporal's `namespace`",
    SourceFault.REDIRECTED: "the address redirects, perhaps to https or a sign-in page; give the API's own in `url`",
    SourceFault.REFUSED: "the engine refused a request; its version may be one that pilot does not read",
    SourceFault.UNEXPECTED: "the answer is not one of that engine's API; check `engine` and `url`",
    SourceFault.TOO_LARGE: "an answer of the engine is too large to read",
    SourceFault.NOT_INSTALLED: "this engine needs the extra of its name, as in `pip install '.[temporal]'`",
}


class SourceError(Exception):
    def __init__(self, fault: SourceFault) -> None:
        super().__init__(fault.explained)
        self.fault = fault
