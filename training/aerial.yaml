# Gains the most on the rendered drone view, and nothing on real cameras: see the docs.
#   yolov14 train --recipe training/aerial.yaml --data coco_train
epochs: 2
solo: 1
# One picture in a large window: attention that is trained on small, full windows does worse on a drone's canvas.
size: 896
side: 640
batch: 1
mosaic: 0
freeze: down1, down2, stage2, domain
optimiser: soap
lr: 0.0007
stem: 2
boost: 8
momentum: 0.9
warm_up: 0.1
adversary: 0
cross_view: 0
pairs: 0
straighten: true
other_views: 1
distil: 6
features: 8
clean: 2
game: 0
policy: 0
fisheye: 0
panorama: 0
aerial: 0.95
bev: 0
ground: 0
barrel: 0
