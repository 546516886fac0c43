# From the repository's root; never built by us:
#   docker build -f export/cpu.Dockerfile -t robustsurg .
#   docker run --rm --user "$(id -u)" -v "$PWD:/data" robustsurg segment in.mp4 -o overlay.mp4
FROM python:3.12-slim
COPY pyproject.toml README.md LICENSE /source/
COPY robustsurg_deploy /source/robustsurg_deploy
RUN pip install --no-cache-dir /source && useradd --create-home surgeon
USER surgeon
WORKDIR /data
ENTRYPOINT ["robustsurg"]
