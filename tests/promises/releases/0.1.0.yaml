attributes:
  Classification: [activation, label, probabilities]
  Result: [box, confidence, familiar, frame, index, logits, mask, time]
  Segmenter: [backend, classes, description]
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
  protocol: {--data: required, --out: required, --seeds: '3', --set: None, --sources: None, recipes: required}
  segment: {--backend: auto, --blank-unfamiliar: 'False', --classes: None, --demo: 'False', --end: None,
    --fps: None, --framing: None, --keep-audio: 'False', --legend: 'True', --live: 'False', --masks: None,
    --min-confidence: '0.5', --model: lite, --no-framing: None, --no-legend: 'True', --no-outlines: 'True',
    --no-smooth: 'True', --opacity: '0.35', --out: None, --outlines: 'True', --overwrite: 'False', --ray: None,
    --reconnect: '60', --report: None, --side-by-side: 'False', --smooth: 'True', --start: '0', --timeout: '10',
    -o: None, inputs: None}
  train: {--check: 'False', --data: required, --out: None, --set: None, recipe: required}
names: [RobustSurgError]
programs: [robustsurg, robustsurg-app, robustsurg-bench, robustsurg-classify, robustsurg-eval, robustsurg-export,
  robustsurg-protocol, robustsurg-segment, robustsurg-train]
routes: []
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
  Segmenter:
  - [model, true, '''lite''']
  - [backend, true, '''auto''']
  - [framing, true, None]
  Segmenter.__call__:
  - [rgb, true, required]
  Segmenter.stream:
  - [source, true, required]
  - [smooth, false, 'True']
  - [start, false, '0']
  - [end, false, None]
  - [fps, false, None]
  - [live, false, 'False']
  apps.server:create_app:
  - [segmenter, true, required]
  - [source, true, None]
  - [password, true, None]
  - [max_upload_mb, true, '4000']
  apps.server:serve:
  - [app, true, required]
  - [host, true, '''127.0.0.1''']
  - [port, true, '7860']
