# From the repository's root; never built by us. The service, on this machine's loopback only:
#   docker build -f export/cpu.Dockerfile -t robustsurg .
#   docker run --rm -p 127.0.0.1:8000:8000 -e ROBUSTSURG_TOKEN robustsurg
# Any other command:
#   docker run --rm --user "$(id -u)" -v "$PWD:/data" robustsurg segment in.mp4 -o overlay.mp4
FROM python:3.12-slim
COPY pyproject.toml README.md LICENSE /source/
COPY robustsurg_deploy /source/robustsurg_deploy
RUN pip install --no-cache-dir "/source[serve]" && useradd --create-home surgeon
USER surgeon
WORKDIR /data
EXPOSE 8000
ENTRYPOINT ["robustsurg"]
CMD ["serve", "--host", "0.0.0.0"]
