// The CPU back end.
#pragma once

#include "device/device.h"

hy_device *hy_cpu_open(int threads, hy_error *error);
