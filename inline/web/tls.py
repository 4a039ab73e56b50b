"""The station's TLS: with the plant's certificate, or else with one that it makes for itself."""

import logging
import ssl
from pathlib import Path

from inline.config.folder import StationFolder
from inline.config.station import WebConfig
from inline.connect.certificates import fingerprint, own_certificate
from inline.domain.addresses import is_loopback
from inline.errors import UserError

log = logging.getLogger(__name__)


def tls_context(folder: StationFolder, web: WebConfig, listening_on: str) -> ssl.SSLContext | None:
    """None for a station that has no certificate, and that only its own machine can reach."""
    if web.certificate and web.key:
        mend = f"{folder.config}: `web.certificate` and `web.key` cannot be used. Give PEM files"
        return _context(folder.file(web.certificate), folder.file(web.key), mend)
    if is_loopback(listening_on):
        return None
    certificate = own_certificate(folder.certificate, folder.certificate_key, [*web.names, web.host])
    words = "the station's own certificate is %s, with the SHA-256 fingerprint %s"
    log.info(words, folder.certificate, fingerprint(certificate))
    mend = f"{folder.certificate.parent} cannot be used. Delete it, and the station makes a new certificate"
    return _context(folder.certificate, folder.certificate_key, mend)


def _context(certificate: Path, key: Path, mend: str) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(certificate, key, password="")
    except OSError as error:
        raise UserError(f"{mend}: {error}.") from None
    return context
