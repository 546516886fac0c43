"""nginx and Caddy on loopback, with the configurations that docs/service.md shows."""

import contextlib
import os
import re
import socket
import ssl
import subprocess

import httpx
from websockets.sync.client import connect

from tests.helpers.feeds import free_port, wait_for_port
from tests.helpers.paths import ROOT
from tests.helpers.prerequisites import require_program
from tests.helpers.servers import TOKEN

DOCS = ROOT / "docs" / "service.md"
NAME = "surg.example.org"
# What surrounds the docs' part keeps each proxy on loopback and in its folder.
CADDYFILE = """{
    admin off
    auto_https off
    ocsp_stapling off
    default_bind 127.0.0.1
    log {
        level error
    }
}
SITE"""
NGINX_CONF = """
daemon off;
master_process off;
user root root;  # ignored unless root runs it, when the default group may not exist
pid FOLDER/nginx.pid;
events {}
http {
    access_log FOLDER/access.log;
    client_body_temp_path FOLDER/buffers;
    proxy_temp_path FOLDER/buffers;
    fastcgi_temp_path FOLDER/buffers;
    scgi_temp_path FOLDER/buffers;
    uwsgi_temp_path FOLDER/buffers;
    SITE
}"""
PROXIES = {
    "caddy": ("caddyfile", CADDYFILE, ["run", "--adapter", "caddyfile", "--config"]),
    "nginx": ("nginx", NGINX_CONF, ["-e", "stderr", "-c"]),
}


def make_certificate(folder):
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2"
    names = f"-subj /CN={NAME} -addext subjectAltName=DNS:{NAME} -out surg.crt -keyout surg.key"
    command = [require_program("openssl"), *request.split(), *names.split()]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)


class Proxy:
    """Its clients connect to loopback, and ask for the public name; nothing looks that name up."""

    def __init__(self, folder):
        make_certificate(folder)
        self.folder = folder
        self.port = free_port()
        self.site = f"{NAME}:{self.port}"
        self.trust = ssl.create_default_context(cafile=folder / "surg.crt")

    @contextlib.contextmanager
    def running(self, program, server):
        language, surroundings, arguments = PROXIES[program]
        site = re.search(f"```{language}\n(.*?)```", DOCS.read_text("utf-8"), re.DOTALL)[1]
        ours = {
            "/etc/ssl": self.folder,
            "listen 443": f"listen 127.0.0.1:{self.port}",
            ":443": f":{self.port}",
            ":8000": f":{server.port}",
        }
        site = re.sub("|".join(ours), lambda match: str(ours[match[0]]), site)
        settings = self.folder / "settings"
        settings.write_text(surroundings.replace("FOLDER", str(self.folder)).replace("SITE", site))
        homes = dict.fromkeys(["XDG_DATA_HOME", "XDG_CONFIG_HOME"], str(self.folder))
        command = [require_program(program), *arguments, settings]
        with subprocess.Popen(command, env=os.environ | homes) as process:
            try:
                wait_for_port(self.port, process)
                yield self
            finally:
                process.kill()

    def ask(self, method, path, headers=TOKEN, **options):
        with httpx.Client(verify=self.trust, trust_env=False, timeout=120) as client:
            return client.request(
                method,
                f"https://127.0.0.1:{self.port}{path}",
                headers={"Host": self.site} | headers,
                extensions={"sni_hostname": NAME},
                **options,
            )

    def stream(self, headers=TOKEN, **options):
        return connect(
            f"wss://{self.site}/v1/stream",
            sock=socket.create_connection(("127.0.0.1", self.port)),
            ssl=self.trust,
            additional_headers=headers,
            open_timeout=120,
            **options,
        )
