import pickle

import torch

from robustsurg_deploy.data.datasets import open_dataset
from robustsurg_deploy.training.sampling import Seeds, StepSampler, load_batches
from robustsurg_deploy.training.segmentation import frames
from robustsurg_deploy.training.segmentation.sources import Source


def sampler(steps, process=0, weights=(1.0,) * 4):
    return StepSampler(torch.tensor(weights), 6, Seeds(0, process), steps)


def test_a_steps_frames_depend_on_its_number_and_process_alone():
    whole = list(sampler(range(5)))
    torch.manual_seed(1)
    assert list(sampler(range(3, 5))) == whole[3:]
    assert list(sampler(range(5), process=1)) != whole
    assert len({tuple(step) for step in whole}) == 5


def test_a_frame_without_weight_is_never_drawn():
    drawn = {index for step in sampler(range(9), weights=(1.0, 0, 1, 0)) for index in step}
    assert drawn == {0, 2}


def test_a_set_too_large_for_memory_is_read_ahead_into_the_same_batches(phantom_data, monkeypatch):
    dataset = open_dataset(phantom_data)

    def loader():
        source = Source(dataset.samples[:4], lambda sample: dataset.read(sample))
        store = frames.FrameStore([source], (48, 64), True)
        store.relabel(torch.tensor([3]), torch.full((1, 48, 64), 2))
        sent_to_a_worker = pickle.loads(pickle.dumps(store))
        return load_batches(sent_to_a_worker, sampler(range(3)), torch.device("cpu"))

    in_memory = loader()
    monkeypatch.setattr(frames, "MAX_BYTES_IN_MEMORY", 0)
    on_disk = loader()
    assert in_memory.num_workers == 0 < on_disk.num_workers
    assert torch.equal(torch.stack(list(on_disk)), torch.stack(list(in_memory)))
