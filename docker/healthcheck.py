"""Exits with 0 if the server in this container is ready."""

import http.client
import os
import ssl
import sys

port = int(os.environ.get("FLUMECAST_PORT") or 8000)
if os.environ.get("FLUMECAST_TLS_CERT"):
    context = ssl.create_default_context()
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE  # the certificate does not name loopback
    connection = http.client.HTTPSConnection("127.0.0.1", port, timeout=4, context=context)
else:
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=4)
try:
    connection.request("GET", "/health/ready")
    reply = connection.getresponse()
except OSError as error:
    sys.exit(str(error))
print(reply.read().decode())
sys.exit(reply.status != 200)
