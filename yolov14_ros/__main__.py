from yolov14_ros.main import main

main()
