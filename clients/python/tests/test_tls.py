"""The client behind a proxy that terminates TLS."""

import asyncio
import ssl
import subprocess
from urllib.parse import urlsplit

import pytest
import sluicegate


def test_https_needs_a_trusted_certificate(service, tmp_path, monkeypatch):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    request = "req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(["openssl", *request.split(), "-out", certificate, "-keyout", key], check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)

    async def pipe(reader, writer):
        while data := await reader.read(65536):
            writer.write(data)
        writer.close()

    async def forward(reader, writer):
        upstream = await asyncio.open_connection("127.0.0.1", urlsplit(service.url).port)
        await asyncio.gather(pipe(reader, upstream[1]), pipe(upstream[0], writer))

    def blocking(url):
        return sluicegate.Client(url, service.token).session().call("echo", lambda: "ok")

    async def asynchronous(url):
        session = await sluicegate.AsyncClient(url, service.token).session()
        return await session.call("echo", lambda: "ok")

    async def scenario():
        proxy = await asyncio.start_server(forward, "127.0.0.1", 0, ssl=tls)
        url = f"https://127.0.0.1:{proxy.sockets[0].getsockname()[1]}"
        calls = [lambda: asyncio.to_thread(blocking, url), lambda: asynchronous(url)]
        for call in calls:
            with pytest.raises(sluicegate.Unreachable, match="certificate"):
                await call()
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert [await call() for call in calls] == ["ok", "ok"]
        proxy.close()

    asyncio.run(scenario())
