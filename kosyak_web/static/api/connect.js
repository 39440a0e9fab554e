// The Connect protocol with JSON, on fetch alone. See proto/kosyak/v1/kosyak.proto.

const SERVICE = new URL("kosyak.v1.KosyakService/", document.baseURI);
const CALL_MS = 10_000;
const SILENCE_MS = 25_000;
const END_OF_STREAM = 0b10;
const PASSING_STATUSES = [408, 425, 429];

let serverAheadMs = 0;
let hasAnswered = false;

/** The time by the server's clock, to within a second. This device's may be far out. */
export const serverNow = () => Date.now() + serverAheadMs;

export class Refusal extends Error {
  /**
   * `reason` is one of the contract's. TRY_AGAIN also stands for a server that is out of reach.
   * A proxy's refusal has only its HTTP `status`, and perhaps `retryAfterMs`.
   */
  constructor(reason, message, { status, retryAfterMs } = {}) {
    super(message);
    Object.assign(this, { reason, status, retryAfterMs });
  }
}

/** One attempt at a call. */
export async function call(method, request, token) {
  const signal = AbortSignal.timeout(CALL_MS);
  const response = await post(method, "application/json", JSON.stringify(request), token, signal);
  if (!response.ok) throw await refusalIn(response);
  const reply = await response.json().catch(unreachable);
  hasAnswered = true;
  return reply;
}

/** A stream's messages, heartbeats too. It throws if it is cut, goes silent or `signal` aborts. */
export async function* stream(method, request, token, signal) {
  const connection = new AbortController();
  const hangUp = () => connection.abort();
  signal.addEventListener("abort", hangUp);
  const unlessSilent = async (promise) => {
    const timer = setTimeout(hangUp, SILENCE_MS);
    return promise.catch(unreachable).finally(() => clearTimeout(timer));
  };
  try {
    const type = "application/connect+json";
    const response = await unlessSilent(
      post(method, type, frame(request), token, connection.signal),
    );
    if (!response.ok) throw await refusalIn(response);
    // Such as the login page of a hotel's network.
    if (!response.headers.get("content-type")?.startsWith(type))
      unreachable(new Error("not a stream"));
    const reader = response.body.getReader();
    for await (const [flags, message] of frames(() => unlessSilent(reader.read()))) {
      if (!(flags & END_OF_STREAM)) yield message;
      else if (!message.error) return;
      else
        throw new Refusal(
          message.metadata?.["kosyak-reason"]?.[0] ?? "TRY_AGAIN",
          message.error.message,
        );
    }
  } finally {
    signal.removeEventListener("abort", hangUp);
    hangUp();
  }
}

async function post(method, type, body, token, signal) {
  const headers = { "content-type": type, ...(token && { authorization: `Bearer ${token}` }) };
  const options = { method: "POST", headers, body, signal };
  const response = await fetch(new URL(method, SERVICE), options).catch(unreachable);
  // The header drops the fraction of a second, which is half of one on average.
  const sentAt = Date.parse(response.headers.get("date")) + 500;
  if (sentAt) serverAheadMs = Math.abs(sentAt - Date.now()) > 2000 ? sentAt - Date.now() : 0;
  return response;
}

async function refusalIn(response) {
  const body = await response.json().catch(() => ({}));
  const { status, headers } = response;
  hasAnswered ||= headers.has("trailer-kosyak-reason");
  // With no reason, it is a proxy's. Once the server has answered, that is always an outage.
  const willPass = hasAnswered || status >= 500 || PASSING_STATUSES.includes(status);
  const reason = headers.get("trailer-kosyak-reason") ?? (willPass ? "TRY_AGAIN" : undefined);
  const after = headers.get("retry-after");
  const retryAfterMs = 1000 * Number(after) || Date.parse(after) - serverNow() || 0;
  return new Refusal(reason, body?.message ?? `HTTP ${status}`, { status, retryAfterMs });
}

function unreachable(error) {
  throw new Refusal("TRY_AGAIN", error.message);
}

// A frame is a byte of flags, a big-endian length in four bytes, and that much JSON.
function frame(message) {
  const bytes = new Uint8Array([
    0,
    0,
    0,
    0,
    0,
    ...new TextEncoder().encode(JSON.stringify(message)),
  ]);
  new DataView(bytes.buffer).setUint32(1, bytes.length - 5);
  return bytes;
}

async function* frames(read) {
  let buffer = new Uint8Array();
  const take = async (count) => {
    while (buffer.length < count) {
      const { value, done } = await read();
      if (done) throw new Refusal("TRY_AGAIN", "the stream was cut short");
      const joined = new Uint8Array(buffer.length + value.length);
      joined.set(buffer);
      joined.set(value, buffer.length);
      buffer = joined;
    }
    const taken = buffer.slice(0, count);
    buffer = buffer.subarray(count);
    return taken;
  };
  for (;;) {
    const head = new DataView((await take(5)).buffer);
    yield [head.getUint8(0), JSON.parse(new TextDecoder().decode(await take(head.getUint32(1))))];
  }
}
