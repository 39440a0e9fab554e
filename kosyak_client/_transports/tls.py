"""Which certificates a client trusts."""

import os
import ssl

from kosyak.internal.text_files import read_pem

Tls = bool | str | os.PathLike[str] | None
"""True to trust the public authorities, a private one's certificate file, or False for no TLS.

With None, TLS is used unless the server is on this machine or its address asks for plain text.
"""


def trusting(authority: bytes | None) -> ssl.SSLContext:
    """Accepts the certificates that gRPC does, on any version of Python."""
    context = ssl.create_default_context(cadata=authority and authority.decode())
    # From Python 3.13, this flag refuses an authority that `openssl req -x509` made.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context


def authority_in(tls: Tls) -> bytes | None:
    if tls is None or isinstance(tls, bool):
        return None
    pem = read_pem(tls)
    try:
        # gRPC would only say that it "failed to create security handshaker".
        trusting(pem)
    except ssl.SSLError:
        raise ValueError(f"{tls} holds no certificate in PEM form") from None
    return pem
