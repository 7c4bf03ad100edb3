/* A daemon's log: one line at a time on standard error, with control characters escaped. Lines are
 * stamped with the time, or if systemd's journal takes them, with their priority. */
#pragma once

#include "schemas/base/memory.h"

#include <stdbool.h>

struct log_settings;

enum log_level { LOG_LEVEL_ERROR, LOG_LEVEL_WARNING, LOG_LEVEL_INFO, LOG_LEVEL_DEBUG };

/* Puts the file of the settings, which may be NULL, in the place of standard error, so that
 * children and crashes write to it too. If it cannot be opened, the log says so and stays. */
void log_configure(const struct log_settings *settings, const char *daemon_name);
void log_reopen(void);     /* after the file has been moved away */
void log_be_verbose(void); /* whatever the settings say */

void log_line(enum log_level level, const char *format, ...) PRINTF_LIKE(2, 3);

#define log_error(...) log_line(LOG_LEVEL_ERROR, __VA_ARGS__)
#define log_warning(...) log_line(LOG_LEVEL_WARNING, __VA_ARGS__)
#define log_info(...) log_line(LOG_LEVEL_INFO, __VA_ARGS__)
#define log_debug(...) log_line(LOG_LEVEL_DEBUG, __VA_ARGS__)
