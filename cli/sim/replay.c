/* Runs a sluice-sim for each trial, and takes down what they tell. */
#include "broker/runtime/clock.h"
#include "broker/runtime/install.h"
#include "cli/command/report.h"
#include "cli/sim/study.h"
#include "schemas/base/file.h"
#include "schemas/wire/frames.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { READ_SIZE = 1 << 16, TERMINAL_PERIOD_MS = 1000, LOG_PERIOD_MS = 10000 };

struct engines {
    struct study *study;
    pid_t pids[MAX_TRIALS];
    struct pollfd pipes[MAX_TRIALS];
    struct buffer inputs[MAX_TRIALS];
    size_t count, open_count;
    size_t settled; /* jobs that have started or been refused, over all trials */
    bool has_status_line;
};

static int write_input(int fd, const struct workload *workload, const struct trial *trial)
{
    SCOPED_BUFFER(input);
    frame_add(&replay_plan_type, &trial->plan, &input);
    for (const struct past_job *job = workload->jobs; job < workload->jobs + workload->count; job++)
        buffer_add(&input, workload->frames.data + job->offset, job->size);
    return write_all(fd, input.data, input.size) < 0 || lseek(fd, 0, SEEK_SET) < 0 ? -1 : 0;
}

static int start_engine(struct engines *engines, const struct trial *trial, struct error *error)
{
    FREED char *path = install_path(PATH_SIMULATOR);
    OWNED(close_fd) int input = memfd_create("workload", MFD_CLOEXEC);
    int ends[2];
    if (input < 0 || write_input(input, &engines->study->workload, trial) < 0 ||
        pipe2(ends, O_CLOEXEC) < 0)
        return fail_errno(error, "cannot hand the workload to %s", path);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    int failure = posix_spawn(&engines->pids[engines->count], path, &actions, NULL,
                              (char *[]){ path, NULL }, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (failure) {
        close(ends[0]);
        errno = failure;
        return fail_errno(error, "cannot run %s", path);
    }
    engines->pipes[engines->count++] = (struct pollfd){ .fd = ends[0], .events = POLLIN };
    engines->open_count++;
    return 0;
}

static void engines_stop(struct engines *engines)
{
    for (size_t i = 0; i < engines->count; i++) {
        if (engines->pipes[i].fd >= 0) {
            kill(engines->pids[i], SIGKILL);
            waitpid(engines->pids[i], NULL, 0);
            close(engines->pipes[i].fd);
        }
        buffer_release(&engines->inputs[i]);
    }
    if (engines->has_status_line)
        fputs("\r\033[K", stderr);
}

/* 1, 2, 3-4, 5-8 and so on. */
static uint32_t size_group(struct names *sizes, uint32_t cpus)
{
    uint32_t most = 1;
    while (most < cpus && most <= INT32_MAX)
        most *= 2;
    char name[32];
    if (most <= 2)
        snprintf(name, sizeof name, "%u", most);
    else
        snprintf(name, sizeof name, "%u-%u", most / 2 + 1, most);
    return names_number(sizes, name);
}

static void note_spell(struct study *study, struct trial *trial,
                       const struct replay_outcome *outcome)
{
    struct spell spell = { outcome->since, outcome->until, outcome->job, outcome->cpus, { 0 } };
    spell.groups[BY_PARTITION] = names_number(&study->groups[BY_PARTITION], outcome->partition);
    spell.groups[BY_ACCOUNT] =
        names_number(&study->groups[BY_ACCOUNT], outcome->account ? outcome->account : "(none)");
    spell.groups[BY_SIZE] =
        size_group(&study->groups[BY_SIZE], study->workload.jobs[outcome->job].cpus);
    APPEND(trial->spells, trial->spell_count, spell);

    struct passage *passage = &trial->passages[outcome->job];
    passage->start = passage->start ? passage->start : spell.since;
    passage->end = spell.until;
    passage->seconds += (uint32_t)(spell.until - spell.since);
    passage->is_done = outcome->state == JOB_STATE_COMPLETED || outcome->state == JOB_STATE_TIMEOUT;
    memcpy(passage->groups, spell.groups, sizeof spell.groups);
}

static void note_obstacle(struct trial *trial, const char *obstacle)
{
    size_t known = trial->obstacles.count;
    uint32_t number = names_number(&trial->obstacles, obstacle);
    if (number == known)
        APPEND(trial->obstructed, known, 0);
    trial->obstructed[number]++;
}

static int take_outcomes(struct engines *engines, struct trial *trial, struct buffer *input,
                         struct error *error)
{
    SCOPED_ARENA(arena);
    struct bytes rest = buffer_bytes(input), body;
    while (frame_take(&rest, &body)) {
        struct replay_outcome outcome;
        if (wire_decode(&replay_outcome_type, body, &arena, &outcome, error) < 0)
            return -1;
        if (outcome.job >= engines->study->workload.count ||
            !(outcome.obstacle || outcome.partition))
            return fail(error, ERROR_CODE_INVALID, "sluice-sim is of another release");
        bool is_first = !trial->passages[outcome.job].start;
        engines->settled += is_first;
        if (!outcome.obstacle)
            note_spell(engines->study, trial, &outcome);
        else if (is_first)
            note_obstacle(trial, outcome.obstacle);
    }
    buffer_drop_front(input, input->size - rest.size);
    return 0;
}

static int hear_engine(struct engines *engines, size_t index, struct error *error)
{
    struct trial *trial = &engines->study->trials[index];
    struct buffer *input = &engines->inputs[index];
    ssize_t size = read(engines->pipes[index].fd, buffer_reserve(input, READ_SIZE), READ_SIZE);
    if (size < 0)
        return errno == EINTR ? 0 : fail_errno(error, "cannot read from sluice-sim");
    input->size += (size_t)size;
    if (size)
        return take_outcomes(engines, trial, input, error);
    close_fd(&engines->pipes[index].fd);
    engines->open_count--;
    int status = 0;
    waitpid(engines->pids[index], &status, 0);
    if (status)
        return fail(error, ERROR_CODE_INVALID, "the simulation of %s %s%s", trial->name,
                    WIFSIGNALED(status) ? "was ended by a signal: " : "failed",
                    WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "");
    return 0;
}

static void show_progress(struct engines *engines, bool on_terminal)
{
    size_t jobs = engines->study->workload.count;
    size_t percent = engines->settled * 100 / (jobs * engines->study->trial_count);
    if (on_terminal)
        fprintf(stderr, "\r%s: %zu%% of %zu jobs", command_name, percent, jobs);
    else
        report_note("%zu%% of %zu jobs", percent, jobs);
    engines->has_status_line = on_terminal;
}

int study_replay(struct study *study, bool shows_progress, struct error *error)
{
    OWNED(engines_stop) struct engines engines = { .study = study };
    signal(SIGCHLD, SIG_DFL); /* if it is ignored, no failure would be heard of */
    for (struct trial *trial = study->trials; trial < study->trials + study->trial_count; trial++) {
        trial->passages = xcalloc(study->workload.count, sizeof *trial->passages);
        if (start_engine(&engines, trial, error) < 0)
            return -1;
    }
    bool on_terminal = isatty(STDERR_FILENO);
    int64_t period_us = (int64_t)(on_terminal ? TERMINAL_PERIOD_MS : LOG_PERIOD_MS) * 1000;
    for (int64_t shown_us = clock_monotonic_us(); engines.open_count;) {
        int ready = poll(engines.pipes, engines.count, TERMINAL_PERIOD_MS);
        for (size_t i = 0; ready > 0 && i < engines.count; i++)
            if (engines.pipes[i].revents && hear_engine(&engines, i, error) < 0)
                return -1;
        if (shows_progress && clock_monotonic_us() >= shown_us + period_us) {
            show_progress(&engines, on_terminal);
            shown_us = clock_monotonic_us();
        }
    }
    return 0;
}

void study_release(struct study *study)
{
    for (struct trial *trial = study->trials; trial < study->trials + study->trial_count; trial++) {
        settings_destroy(&trial->settings);
        free(trial->commands);
        edit_release(&trial->accounts);
        free(trial->passages);
        free(trial->spells);
        names_release(&trial->obstacles);
        free(trial->obstructed);
    }
    for (size_t i = 0; i < GROUPING_COUNT; i++)
        names_release(&study->groups[i]);
    free(study->dumps);
    free(study->commands);
    workload_release(&study->workload);
    arena_release(&study->arena);
}
