"""A refusal in the standard form of gRPC's richer error model."""

from google.rpc import code_pb2, error_details_pb2, status_pb2

from kosyak.internal.errors import DOMAIN, KosyakError


def status_of(refusal: KosyakError) -> status_pb2.Status:
    status = status_pb2.Status(code=code_pb2.Code.Value(refusal.code), message=str(refusal))
    status.details.add().Pack(error_details_pb2.ErrorInfo(domain=DOMAIN, reason=refusal.reason))
    return status
