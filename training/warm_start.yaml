# Teaches the published weights the rendered views and the game stylisation, from a few hundred COCO pictures.
#   yolov14 train --recipe training/warm_start.yaml --data coco_train
epochs: 40
size: 320
batch: 8
warm_up: 1
freeze: none
stem: 10
boost: 15
# The model has seen these pictures, so upright ones go mostly by the teacher, and rendered ones by their labels.
pinhole_labels: 0.3
distil: 3
features: 12
other_views: 0.05
game: 0.55
game_in_views: 0
policy: 0
mosaic: 0.25  # a quarter of so small a window shows few whole objects
fisheye: 0.15
panorama: 0.19
aerial: 0.13
bev: 0.01
ground: 0.01
barrel: 0.01
