/* How sluice-probe tells a supervisor who uses the GPUs: lines of "PID BYTES PERCENT", any number
 * for each process, and then the last line. Without that, no driver has answered. */
#pragma once

#define GPU_USE_OPTION "--gpu-use"
#define GPU_USE_END "end\n"
