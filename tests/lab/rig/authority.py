"""A certificate authority that stands in for the public ones."""

import ipaddress
import ssl
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID


class Authority:
    """`certificate` and `key` are the paths of its own PEM files."""

    def __init__(self, folder: Path, name: str = "lab root") -> None:
        self._folder, self._name = folder, name
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._contexts: dict[str, ssl.SSLContext] = {}
        signs_certificates = x509.KeyUsage(
            digital_signature=True,
            content_commitment=False,
            key_encipherment=False,
            data_encipherment=False,
            key_agreement=False,
            key_cert_sign=True,
            crl_sign=True,
            encipher_only=False,
            decipher_only=False,
        )
        root = (
            self._draft(name, self._key)
            .add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
            .add_extension(signs_certificates, critical=True)
        )
        self.certificate, self.key = self._sign(root, self._key)

    def issue(self, *hosts: str) -> tuple[Path, Path]:
        """A server certificate and its key, for host names or IP addresses."""
        key = ec.generate_private_key(ec.SECP256R1())
        leaf = (
            self._draft("lab server", key)
            .add_extension(x509.SubjectAlternativeName(map(_general_name, hosts)), critical=False)
            .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        )
        return self._sign(leaf, key)

    def issue_client(self) -> tuple[Path, Path]:
        """A client certificate and its key."""
        key = ec.generate_private_key(ec.SECP256R1())
        usage = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.CLIENT_AUTH])
        return self._sign(self._draft("lab client", key).add_extension(usage, critical=False), key)

    def server_context(self, host: str) -> ssl.SSLContext:
        if host not in self._contexts:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*self.issue(host))
            self._contexts[host] = context
        return self._contexts[host]

    def any_host_context(self) -> ssl.SSLContext:
        """Presents a certificate for whichever name the client asks for."""

        def pick(connection: ssl.SSLObject, host: str | None, _: object) -> None:
            connection.context = self.server_context(host or "127.0.0.1")

        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.sni_callback = pick
        return context

    def _draft(self, subject: str, key: ec.EllipticCurvePrivateKey) -> x509.CertificateBuilder:
        now = datetime.now(UTC)
        issuer = x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key())
        return (
            x509.CertificateBuilder()
            .subject_name(x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, subject)]))
            .issuer_name(x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, self._name)]))
            .public_key(key.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(now - timedelta(days=2))
            .not_valid_after(now + timedelta(days=90))
            .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False)
            .add_extension(issuer, critical=False)
        )

    def _sign(
        self, draft: x509.CertificateBuilder, key: ec.EllipticCurvePrivateKey
    ) -> tuple[Path, Path]:
        folder = Path(tempfile.mkdtemp(dir=self._folder))
        pem, pkcs8 = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
        (folder / "tls.crt").write_bytes(draft.sign(self._key, hashes.SHA256()).public_bytes(pem))
        (folder / "tls.key").write_bytes(
            key.private_bytes(pem, pkcs8, serialization.NoEncryption())
        )
        return folder / "tls.crt", folder / "tls.key"


def _general_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)
