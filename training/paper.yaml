# The paper's 300 epochs from random weights (its Table 8). Four processes make its batch of 256:
#   torchrun --nproc-per-node 4 -m yolov14_core train --recipe training/paper.yaml --data coco/
scratch: s
epochs: 300
size: 640
batch: 64
optimiser: sgd
momentum: 0.937
weight_decay: 0.0005
lr: 0.01
final_lr: 0.01
warm_up: 3
adversary: 0.1
cross_view: 0.05
game: 0.3
mosaic: 1
close_mosaic: 10
mixup: 0.1  # 0.15 for m, and 0.2 for l
validations: 30
