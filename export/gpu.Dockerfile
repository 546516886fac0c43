# CUDA, cuDNN and TensorRT come as wheels; the host gives the driver. Never built by us.
#   docker build -f export/gpu.Dockerfile -t robustsurg-gpu .
#   docker run --rm --gpus all --entrypoint python robustsurg-gpu /source/check_gpu.py
#   docker run --rm --gpus all --user "$(id -u)" -v engines:/cache -v "$PWD:/data" \
#       robustsurg-gpu segment in.mp4 -o overlay.mp4
FROM python:3.12-slim
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility,video ROBUSTSURG_CACHE=/cache
COPY pyproject.toml README.md LICENSE export/check_gpu.py /source/
COPY robustsurg_deploy /source/robustsurg_deploy
RUN pip install --no-cache-dir "/source[gpu]" && useradd --create-home surgeon \
    && install -d -m 1777 /cache
USER surgeon
WORKDIR /data
ENTRYPOINT ["robustsurg"]
