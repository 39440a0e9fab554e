"""Names the kind of a certificate's key."""

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from cryptography.x509.oid import PublicKeyAlgorithmOID as Algorithm

_KEY_NAMES = {
    Algorithm.RSAES_PKCS1_v1_5: "RSA",
    Algorithm.RSASSA_PSS: "RSA-PSS",
    Algorithm.ED25519: "Ed25519",
    Algorithm.ED448: "Ed448",
    Algorithm.DSA: "DSA",
}


def kind_of_key(chain: bytes) -> str:
    try:
        return _kind_of_key(x509.load_pem_x509_certificate(chain))
    except UnsupportedAlgorithm as error:
        raise ValueError(error) from None


def _kind_of_key(certificate: x509.Certificate) -> str:
    key, algorithm = certificate.public_key(), certificate.public_key_algorithm_oid
    if isinstance(key, ec.EllipticCurvePublicKey):
        # A certificate may spell a curve's parameters out instead of naming it.
        named = key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
        if named not in certificate.tbs_certificate_bytes:
            return "EC with explicit parameters"
        return key.curve.name.replace("secp521r1", "P-521")
    return _KEY_NAMES.get(algorithm, algorithm.dotted_string)
