"""The limit that the server is measured beside: uvicorn sending ready-made bytes. The path is their number."""

import socket

import uvicorn


async def app(scope, receive, send):
    size = int(scope["path"][1:])
    if scope["type"] == "http":
        await send({"type": "http.response.start", "status": 200, "headers": [(b"content-length", b"%d" % size)]})
        return await send({"type": "http.response.body", "body": bytes(size)})
    await receive()
    await send({"type": "websocket.accept"})
    await send({"type": "websocket.send", "text": "hello"})
    padding = bytes(size - 8)
    while (message := await receive())["type"] == "websocket.receive":
        await send({"type": "websocket.send", "bytes": message["bytes"][:8] + padding})


if __name__ == "__main__":
    listener = socket.create_server(("127.0.0.1", 0))
    print("port", listener.getsockname()[1], flush=True)
    config = uvicorn.Config(app, lifespan="off", log_level="warning", ws_per_message_deflate=False)
    uvicorn.Server(config).run([listener])
