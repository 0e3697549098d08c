# Teaches the published weights the rendered fisheye, panorama and drone views, from a few hundred COCO pictures.
#   yolov14 train --recipe training/views.yaml --data coco_train
epochs: 14
solo: 3
size: 384
batch: 6
freeze: domain
optimiser: soap
lr: 0.0014
stem: 2
boost: 8
momentum: 0.9
warm_up: 1
adversary: 0
# So few labels are soon learnt by heart. The teacher, which sees each picture straight, says far more about it.
straighten: true
other_views: 1
distil: 6
features: 25
clean: 2
game: 0
policy: 0
close_mosaic: 0
fisheye: 0.45
panorama: 0.15
aerial: 0.31
bev: 0.01
ground: 0.01
barrel: 0
