"""A small HTTP and S3 server on loopback, whose answers a test can spoil."""

import contextlib
import functools
import hashlib
import re
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, quote_plus, unquote, urlsplit

#: In the key on which zarrjet tries a server's conditions. A process does that once for a bucket,
#: so those requests are neither counted nor spoiled.
PROBE = ".zarrjet-probe-"


@dataclass
class Request:
    method: str
    #: Below the bucket.
    key: str
    query: dict
    headers: dict
    body: bytes
    target: str
    time: float = field(default_factory=time.monotonic)


@dataclass
class Answer:
    status: int
    body: bytes = b""
    headers: dict = field(default_factory=dict)
    #: Sends only so many bytes of the body, and hangs up.
    cut: int | None = None
    sized: bool = True
    #: Sends so many bytes of the body every 20 ms.
    pace: int | None = None


def s3_error(status, code, more="", **headers):
    return Answer(status, f"<Error><Code>{code}</Code>{more}</Error>".encode(), headers)


@functools.lru_cache(16)
def tag_of(value):
    return f'"{hashlib.md5(value).hexdigest()}"'


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(ConnectionError):
            super().handle()

    def log_message(self, *_):
        pass

    def do_GET(self):
        url = urlsplit(self.path)
        request = Request(
            self.command,
            unquote("/".join(url.path.split("/")[1 + self.server.SEGMENTS :])),
            dict(parse_qsl(url.query, keep_blank_values=True)),
            {name.lower(): value for name, value in self.headers.items()},
            self.rfile.read(int(self.headers.get("content-length", 0))),
            self.path,
        )
        if request.key == self.server.unwatched or PROBE in request.key:
            answer = self.server.answer(request)
        else:
            self.server.requests.append(request)
            answer = self.server.fault(request) or self.server.answer(request)
            self.server.sent += len(answer.body)
        self.close_connection = answer.cut is not None or not answer.sized
        if answer.status == 0:
            self.close_connection = True
            return
        self.send_response(answer.status)
        length = {"Content-Length": len(answer.body)} if answer.sized else {}
        for name, value in (length | answer.headers).items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        if answer.pace is None:
            self.wfile.write(answer.body[: answer.cut])
            return
        for at in range(0, len(answer.body), answer.pace):
            self.wfile.write(answer.body[at : at + answer.pace])
            time.sleep(0.02)

    def do_HEAD(self):
        answer = self.server.answer(
            Request("GET", self.path[1:].partition("/")[2], {}, {}, b"", "")
        )
        self.send_response(answer.status)
        for name, value in ({"Content-Length": len(answer.body)} | answer.headers).items():
            self.send_header(name, str(value))
        self.end_headers()

    do_PUT = do_POST = do_DELETE = do_GET


class Server(ThreadingHTTPServer):
    """`fault` sees each request first, and may return the answer. Status 0 hangs up."""

    request_queue_size = 512
    block_on_close = False
    PAGE = 3
    #: How many segments of a path name the bucket.
    SEGMENTS = 1

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.endpoint = f"http{'s' if tls else ''}://127.0.0.1:{self.server_port}"
        self.url = self.endpoint + "/bucket"
        self.values, self.uploads, self.requests, self.sent = {}, {}, [], 0
        self.fault = lambda _: None
        #: A key whose requests are neither counted nor spoiled.
        self.unwatched = None
        self.lists_tags = False
        self.closing = threading.Event()
        self._lock = threading.RLock()
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def server_close(self):
        self.closing.set()
        self.shutdown()
        super().server_close()

    def load(self, folder):
        files = (file for file in folder.rglob("*") if file.is_file())
        self.values |= {str(file.relative_to(folder)): file.read_bytes() for file in files}

    def take(self):
        """The requests, and the bytes sent, since this was last asked."""
        taken, self.requests, self.sent = (self.requests, self.sent), [], 0
        return taken

    def hang(self, _=None):
        self.closing.wait()
        return Answer(0)

    def answer(self, request):
        with self._lock:
            if "list-type" in request.query:
                return self._list(request.query)
            value = self.values.get(request.key)
            if (tag := request.headers.get("if-match")) and value is None:
                return s3_error(404, "NoSuchKey")
            if (tag and tag != tag_of(value)) or (
                "if-none-match" in request.headers and value is not None
            ):
                return s3_error(412, "PreconditionFailed")
            return self._get(request, value) if request.method == "GET" else self._change(request)

    def _get(self, request, value):
        if value is None:
            return s3_error(404, "NoSuchKey")
        headers = {"ETag": tag_of(value)}
        if "range" not in request.headers:
            return Answer(200, value, headers)
        first, last = request.headers["range"].removeprefix("bytes=").split("-")
        start = int(first) if first else max(0, len(value) - int(last))
        part = value[start : int(last) + 1 if first else None]
        if not part:
            return s3_error(416, "InvalidRange")
        headers["Content-Range"] = f"bytes {start}-{start + len(part) - 1}/{len(value)}"
        return Answer(206, part, headers)

    def _change(self, request):
        upload = request.query.get("uploadId")
        if "uploads" in request.query:
            self.uploads[upload := f"{len(self.requests)}+/="] = {}
            return Answer(200, f"<R><UploadId>{upload}</UploadId></R>".encode())
        if upload and upload not in self.uploads:
            return s3_error(404, "NoSuchUpload")
        if request.method == "DELETE":
            (self.uploads if upload else self.values).pop(upload or request.key, None)
            return Answer(204)
        if request.method == "POST":
            parts, tags = self.uploads.pop(upload), re.findall('"\\w+"', request.body.decode())
            self.values[request.key] = b"".join(parts[tag] for tag in tags)
            return Answer(200, b"<CompleteMultipartUploadResult></CompleteMultipartUploadResult>")
        if upload:
            self.uploads[upload][tag_of(request.body)] = request.body
        else:
            self.values[request.key] = request.body
        return Answer(200, headers={"ETag": tag_of(request.body)})

    def _list(self, query):
        prefix, after = query["prefix"], query.get("continuation-token", "")
        below = [key.removeprefix(prefix) for key in self.values if key.startswith(prefix)]
        if "delimiter" in query:
            below = ["".join(key.partition("/")[:2]) for key in below]
        names = sorted({prefix + key for key in below if prefix + key > after})

        def entry(name):
            spelled = quote_plus(name, "/")
            if name.endswith("/"):
                return f"<CommonPrefixes><Prefix>{spelled}</Prefix></CommonPrefixes>"
            tag = f"<ETag>{tag_of(self.values[name])}</ETag>" if self.lists_tags else ""
            return f"<Contents><Key>{spelled}</Key>{tag}</Contents>"

        page = names[: self.PAGE]
        xml = "".join(map(entry, page))
        if len(names) > self.PAGE:
            token = page[-1].replace("&", "&amp;")
            xml += "<IsTruncated>true</IsTruncated>"
            xml += f"<NextContinuationToken>{token}</NextContinuationToken>"
        xml = f"<ListBucketResult><EncodingType>url</EncodingType>{xml}</ListBucketResult>"
        return Answer(200, xml.encode())
