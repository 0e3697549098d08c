"""From labelled sets to augmented batches.

sets = read_sets(["coco/", "visdrone/#view=drone"])
batches = Batches(sets, sets.class_names, DataSettings(size=320), epochs=10)
batches[step], batches.stream(first_step)
"""

from yolov14_core.train.data.batch import Batch, draw_batch
from yolov14_core.train.data.batches import Batches
from yolov14_core.train.data.sets import TrainingSet, TrainingSets
from yolov14_core.train.data.settings import DataSettings
from yolov14_core.train.data.specs import read_set, read_sets

__all__ = ["Batch", "Batches", "DataSettings", "TrainingSet", "TrainingSets", "draw_batch", "read_set", "read_sets"]
