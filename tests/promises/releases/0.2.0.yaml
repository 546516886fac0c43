attributes:
  Classification: [activation, label, probabilities]
  Instrument: [box, confidence, mask, name, tip, track]
  Result: [box, confidence, familiar, frame, index, instruments, logits, mask, time]
  Segmenter: [backend, classes, description]
  StoredMask: [classes, index, mask, time]
flags:
  app: {--backend: auto, --host: 127.0.0.1, --max-upload-mb: '4000', --model: lite, --password: None,
    --port: '7860', --source: None}
  bench: {--backend: None, --budget-ms: None, --frames: '200', --json: None, --model: None, --pace: '25',
    --plot: None, --precision: None, --profile: 'False', --size: None, --video: None}
  classify: {--backend: auto, --batch-size: '32', --model: required, --out: None, --overwrite: 'False',
    --pictures: None, -o: None, source: required}
  eval: {--backend: auto, --classes: None, --data: required, --framing: None, --json: None, --model: None,
    --no-framing: None, --report: None, --split: None, --sweep: 'False', --videos: None}
  export: {--calibrate: None, --ckpt: required, --format: onnx, --out: None, --overwrite: 'False', --precision: None,
    --size: None, -o: None}
  label: {--backend: auto, --format: coco, --frames: '40', --model: lite, --out: required, --threads: None,
    -o: required, inputs: required}
  protocol: {--data: required, --out: required, --seeds: '3', --set: None, --sources: None, recipes: required}
  segment: {--backend: auto, --blank-unfamiliar: 'False', --classes: None, --demo: 'False', --end: None,
    --fps: None, --framing: None, --jsonl: None, --keep-audio: 'False', --labels: 'True', --legend: 'True',
    --live: 'False', --masks: None, --min-confidence: '0.5', --model: lite, --no-framing: None, --no-labels: 'True',
    --no-legend: 'True', --no-outlines: 'True', --no-smooth: 'True', --no-tips: 'True', --opacity: '0.35',
    --out: None, --outlines: 'True', --overwrite: 'False', --ray: None, --reconnect: '60', --report: None,
    --side-by-side: 'False', --smooth: 'True', --start: '0', --threads: None, --timeout: '10', --tips: 'True',
    --trails: 'False', -o: None, inputs: None}
  serve: {--backend: auto, --host: 127.0.0.1, --max-clients: '32', --max-mb: '25', --max-megapixels: '9',
    --model: lite, --port: '8000', --threads: None, --token: None}
  train: {--check: 'False', --data: required, --model: None, --out: None, --set: None, recipe: required}
names: [RobustSurgError]
programs: [robustsurg, robustsurg-app, robustsurg-bench, robustsurg-classify, robustsurg-eval, robustsurg-export,
  robustsurg-label, robustsurg-protocol, robustsurg-segment, robustsurg-serve, robustsurg-train]
routes: [GET /health, GET /metrics, GET /openapi.json, POST /v1/segment, WEBSOCKET /v1/stream]
signatures:
  Classifier:
  - [model, true, required]
  - [backend, true, '''auto''']
  Classifier.__call__:
  - [rgb, true, required]
  Classifier.batch:
  - [images, true, required]
  Overlay:
  - [description, true, required]
  - [style, true, None]
  Overlay.__call__:
  - [result, true, required]
  OverlayStyle:
  - [classes, false, None]
  - [opacity, false, '0.35']
  - [outlines, false, 'True']
  - [legend, false, 'True']
  - [side_by_side, false, 'False']
  - [min_confidence, false, '0.5']
  - [blank_unfamiliar, false, 'False']
  - [labels, false, 'True']
  - [tips, false, 'True']
  - [trails, false, 'False']
  Segmenter:
  - [model, true, '''lite''']
  - [backend, true, '''auto''']
  - [framing, true, None]
  - [threads, true, None]
  Segmenter.__call__:
  - [rgb, true, required]
  Segmenter.session:
  - [smooth, true, 'True']
  Segmenter.stream:
  - [source, true, required]
  - [smooth, false, 'True']
  - [start, false, '0']
  - [end, false, None]
  - [fps, false, None]
  - [live, false, 'False']
  Session.__call__:
  - [rgb, true, required]
  - [time, true, None]
  apps.server:create_app:
  - [segmenter, true, required]
  - [source, true, None]
  - [password, true, None]
  - [max_upload_mb, true, '4000']
  apps.server:serve:
  - [app, true, required]
  - [host, true, '''127.0.0.1''']
  - [port, true, '7860']
  read_masks:
  - [path, true, required]
