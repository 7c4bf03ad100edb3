#include "cli/doctor/diagnosis.h"

#include "schemas/base/text.h"

enum { MOST_OF_ONE_GRAVITY = 6 };

/* A disk is judged by its share and its amount together, so that neither a small nor a huge one
 * raises a false alarm. */
enum { FILLING_PERCENT = 10, FULL_PERCENT = 2 };
#define PLENTY_BYTES (20ULL << 30)
#define SCANT_BYTES (1ULL << 30)

void diagnosis_release(struct diagnosis *diagnosis)
{
    for (size_t i = 0; i < diagnosis->count; i++)
        free((void *)diagnosis->conclusions[i].hosts);
    free(diagnosis->conclusions);
}

static struct conclusion *find_or_add(struct diagnosis *diagnosis, struct conclusion wanted)
{
    static const char others[] = "more of this kind, which show once those are mended";
    size_t alike = 0;
    for (size_t i = diagnosis->first; i < diagnosis->count; i++) {
        struct conclusion *known = &diagnosis->conclusions[i];
        if (known->gravity != wanted.gravity)
            continue;
        if (known->text == others || text_equal(known->text, wanted.text))
            return known;
        alike++;
    }
    if (alike == MOST_OF_ONE_GRAVITY)
        wanted = (struct conclusion){ .gravity = wanted.gravity, .text = others };
    wanted.check = diagnosis->check;
    APPEND(diagnosis->conclusions, diagnosis->count, wanted);
    return &diagnosis->conclusions[diagnosis->count - 1];
}

void conclude(struct diagnosis *diagnosis, const char *host, struct conclusion conclusion)
{
    struct conclusion *found = find_or_add(diagnosis, conclusion);
    if (host)
        APPEND(found->hosts, found->host_count, host);
}

const char *skip_for(struct diagnosis *diagnosis, const struct error *error)
{
    if (error->code == ERROR_CODE_DENIED)
        CONCLUDE(diagnosis, NULL, SKIPPED, "only for operators, on a login host");
    else
        CONCLUDE(diagnosis, NULL, SKIPPED, error->message);
    return NULL;
}

static bool is_below(uint64_t left, uint64_t total, unsigned percent)
{
    return total && (double)left * 100 < (double)total * percent;
}

void judge_disk(struct diagnosis *diagnosis, const char *host, const struct disk_room *disk,
                struct conclusion cure)
{
    const char *state;
    cure.gravity = GRAVITY_FAULT;
    if (disk->read_only) {
        state = "is read-only";
        cure = (struct conclusion){ .gravity = GRAVITY_FAULT,
                                    .advice = "look there for errors of the disk",
                                    .command = "dmesg --level=err" };
    } else if (is_below(disk->free, disk->size, FULL_PERCENT) && disk->free < SCANT_BYTES) {
        state = "is full, or nearly";
    } else if (is_below(disk->free_files, disk->files, FULL_PERCENT)) {
        state = "is out of inodes, or nearly";
    } else {
        bool lacks_bytes =
            is_below(disk->free, disk->size, FILLING_PERCENT) && disk->free < PLENTY_BYTES;
        if (!lacks_bytes && !is_below(disk->free_files, disk->files, FILLING_PERCENT))
            return;
        state = PHRASE(diagnosis, "has under %d%% of its %s left", FILLING_PERCENT,
                       lacks_bytes ? "space" : "inodes");
        cure.gravity = GRAVITY_WARNING;
    }
    cure.text = PHRASE(diagnosis, "%s %s", cure.text ? cure.text : "the disk", state);
    conclude(diagnosis, host, cure);
}

const char *counted(struct diagnosis *diagnosis, size_t count, const char *noun)
{
    return PHRASE(diagnosis, "%zu %s%s", count, noun, count == 1 ? "" : "s");
}
