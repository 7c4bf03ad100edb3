/* Values as sacct prints them, for sacct_text.c. Each fails with words on what it expected. */
#pragma once

#include "schemas/base/arena.h"
#include "schemas/base/error.h"
#include "schemas/values/tres.h"

/* Unknown and None are zero. */
int sacct_time_parse(const char *text, int64_t *out, struct error *error);
/* 1-02:03:04, 02:03:04 or 03:04.567. */
int sacct_duration_parse(const char *text, uint64_t *microseconds, struct error *error);
/* 12, 15.50M or 2K; each letter is 1024 times the last. */
int sacct_amount_parse(const char *text, uint64_t *out, struct error *error);
/* CODE:SIGNAL. */
int sacct_status_parse(const char *text, uint32_t *wait_status, struct error *error);
/* As in CANCELLED by 1000. */
int sacct_state_parse(const char *text, enum job_state *state, uint32_t *by, struct error *error);
/* Energy and others that no job holds are passed over. Licenses come apart, as in matlab:2. */
int sacct_tres_parse(const char *text, struct arena *arena, struct tres *out, const char **licenses,
                     struct error *error);
