"""An MQTT broker on this computer, and a client that notes what it is sent."""

import getpass
import json
import subprocess
from contextlib import contextmanager

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from tests.footage import wait_until
from tests.streams import free_port

PASSWORD = "s3cret/#@: pw"


class Mosquitto:
    """Takes `PASSWORD` at `url`, over TLS if it has a `Certificate`. It forgets everything when it is stopped."""

    def __init__(self, program, folder, certificate=None):
        self.process, self.log = None, folder / "mosquitto.log"
        self.port, self._open_port = free_port(), free_port()
        self.url = f"mqtt{'s' * bool(certificate)}://counter:{PASSWORD}@127.0.0.1:{self.port}"
        subprocess.run(["mosquitto_passwd", "-b", "-c", folder / "passwords", "counter", PASSWORD], check=True)
        settings = [
            f"user {getpass.getuser()}",
            "per_listener_settings true",
            f"listener {self._open_port} 127.0.0.1",
            "allow_anonymous true",
            f"listener {self.port} 127.0.0.1",
            f"password_file {folder / 'passwords'}",
            *([f"certfile {certificate.file}", f"keyfile {certificate.key}"] if certificate else []),
        ]
        (folder / "mosquitto.conf").write_text("\n".join(settings) + "\n")
        self._command = [program, "-c", folder / "mosquitto.conf"]

    def start(self):
        with self.log.open("w") as file:
            self.process = subprocess.Popen(self._command, stderr=file)
        wait_until(lambda: " running" in self.log.read_text())

    def close(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    @contextmanager
    def listener(self):
        heard = Heard()
        heard.client.connect("127.0.0.1", self._open_port)
        heard.client.loop_start()
        try:
            heard.client.subscribe("#", 1)
            heard.client.publish("listening", qos=1).wait_for_publish()
            yield heard
        finally:
            heard.client.disconnect()
            heard.client.loop_stop()


class Heard:
    def __init__(self):
        self.messages = []
        self.client = Client(CallbackAPIVersion.VERSION2)
        self.client.on_message = lambda client, data, one: self.messages.append((one.topic, one.payload.decode()))

    def on(self, ending):
        """The payloads of the topics that end so."""
        return [payload for topic, payload in list(self.messages) if topic.endswith(ending)]

    def latest(self, ending):
        return next(reversed(self.on(ending)), None)

    def total(self, ending):
        return json.loads(self.latest(ending) or "{}").get("total")

    def configs(self):
        """Home Assistant's configurations that still stand, by topic."""
        latest = dict(list(self.messages))
        return {
            topic: json.loads(payload) for topic, payload in latest.items() if topic.endswith("/config") and payload
        }
