# Teaches the first layers to undo the game stylisation. No label is used, so the set must bring no new class.
#   yolov14 train --recipe training/game.yaml --data coco_train
epochs: 32
size: 320
batch: 4
backbone_only: true
# Attention that is trained on windows does worse on whole pictures.
freeze: down4, stage4, down5, stage5, deformation, view
optimiser: soap
lr: 0.03
stem: 1
boost: 1
momentum: 0.9
weight_decay: 0
warm_up: 1
adversary: 0
features: 3
clean: 3
game: 0.65
colour: 0.25
zoom: 0
mosaic: 0
policy: 0
pairs: 0
fisheye: 0
panorama: 0
aerial: 0
bev: 0
ground: 0
barrel: 0
