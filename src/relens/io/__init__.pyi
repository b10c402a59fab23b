from .frames import picture_files as picture_files
from .frames import read_frames as read_frames
from .pictures import check_writable as check_writable
from .pictures import read_picture as read_picture
from .pictures import write_picture as write_picture
