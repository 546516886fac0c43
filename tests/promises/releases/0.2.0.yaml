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
programs: [robustsurg, robustsurg-app, robustsurg-bench, robustsurg-classify, robustsurg-eval, robustsurg-export,
  robustsurg-label, robustsurg-protocol, robustsurg-segment, robustsurg-serve, robustsurg-train]
routes: ['GET /visit/{token}/files/{name}', 'GET /visit/{token}/frame', 'GET /visit/{token}/image', 'GET
    /visit/{token}/image/{name}', 'GET /visit/{token}/outcome', 'GET /visit/{token}/review', 'POST /visit/{token}/alive',
  'POST /visit/{token}/camera', 'POST /visit/{token}/clear', 'POST /visit/{token}/end', 'POST /visit/{token}/files/{name}',
  'POST /visit/{token}/image', 'POST /visit/{token}/phantom', 'POST /visit/{token}/recording', 'POST /visit/{token}/source',
  'POST /visit/{token}/stop']
signatures:
  Classifier:
  - [model, true, required]
  - [backend, true, '''auto''']
  Classifier.__call__:
  - [self, true, required]
  - [rgb, true, required]
  Classifier.batch:
  - [self, true, required]
  - [images, true, required]
  Instrument:
  - [name, true, required]
  - [confidence, true, required]
  - [tip, true, required]
  - [track, true, required]
  - [class_id, true, required]
  - [number, true, required]
  - [layout, true, required]
  - [trail, true, '']
  - [is_settled, true, 'True']
  Instrument.box: null
  Instrument.class_id: null
  Instrument.confidence: null
  Instrument.is_settled: null
  Instrument.layout: null
  Instrument.mask: null
  Instrument.name: null
  Instrument.number: null
  Instrument.tip: null
  Instrument.track: null
  Instrument.trail: null
  Overlay:
  - [description, true, required]
  - [style, true, None]
  Overlay.__call__:
  - [self, true, required]
  - [result, true, required]
  Overlay.video_frame:
  - [self, true, required]
  - [result, true, required]
  OverlayStyle:
  - [classes, true, None]
  - [opacity, true, '0.35']
  - [outlines, true, 'True']
  - [legend, true, 'True']
  - [side_by_side, true, 'False']
  - [min_confidence, true, '0.5']
  - [blank_unfamiliar, true, 'False']
  - [caption, true, None]
  - [labels, true, 'True']
  - [tips, true, 'True']
  - [trails, true, 'False']
  OverlayStyle.blank_unfamiliar: null
  OverlayStyle.caption: null
  OverlayStyle.classes: null
  OverlayStyle.labels: null
  OverlayStyle.legend: null
  OverlayStyle.min_confidence: null
  OverlayStyle.opacity: null
  OverlayStyle.outlines: null
  OverlayStyle.side_by_side: null
  OverlayStyle.tips: null
  OverlayStyle.trails: null
  Result: null
  Result.box: null
  Result.coarse_confidence: null
  Result.confidence: null
  Result.familiar: null
  Result.frame: null
  Result.index: null
  Result.instruments: null
  Result.logits: null
  Result.mask: null
  Result.mask_inside:
  - [self, true, required]
  - [size, true, required]
  Result.model_input: null
  Result.outline: null
  Result.scope: null
  Result.seconds: null
  Result.source: null
  Result.time: null
  RobustSurgError: null
  Segmenter:
  - [model, true, '''lite''']
  - [backend, true, '''auto''']
  - [framing, true, None]
  - [threads, true, None]
  Segmenter.__call__:
  - [self, true, required]
  - [rgb, true, required]
  Segmenter.session:
  - [self, true, required]
  - [smooth, true, 'True']
  Segmenter.stream:
  - [self, true, required]
  - [source, true, required]
  - [smooth, false, 'True']
  - [start, false, '0']
  - [end, false, None]
  - [fps, false, None]
  - [live, false, 'False']
  - [stop, false, None]
  Segmenter.tracker:
  - [self, true, required]
  - [smooth, true, 'True']
  Session:
  - [model, true, required]
  - [framing, true, required]
  - [smooth, true, required]
  Session.__call__:
  - [self, true, required]
  - [rgb, true, required]
  - [time, true, None]
  Session.take:
  - [self, true, required]
  - [frame, true, required]
  Session.take_ahead:
  - [self, true, required]
  - [frames, true, required]
  - [stop, true, required]
  Session.take_all:
  - [self, true, required]
  - [frames, true, required]
  - [stop, true, required]
  StoredMask:
  - [index, true, required]
  - [time, true, required]
  - [mask, true, required]
  - [classes, true, None]
  StoredMask.classes: null
  StoredMask.index: null
  StoredMask.mask: null
  StoredMask.time: null
  __version__: null
  apps.server.create_app:
  - [segmenter, true, required]
  - [source, true, None]
  - [password, true, None]
  - [max_upload_mb, true, '4000']
  apps.server.serve:
  - [app, true, required]
  - [host, true, '''127.0.0.1''']
  - [port, true, '7860']
  read_masks:
  - [path, true, required]
