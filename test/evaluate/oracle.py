"""pycocotools, as the independent judge."""

from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval


def pycocotools_evaluation(document, found):
    truth = COCO()
    truth.dataset = {"info": {}, **document}
    truth.createIndex()
    evaluation = COCOeval(truth, truth.loadRes(found), "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    return evaluation
