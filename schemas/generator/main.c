/* sluice-schema HEADER TABLES REFERENCE PYTHON SCHEMA...: turns the .schema files into C,
 * Markdown and Python. */
#include "schemas/generator/schema.h"

#include <errno.h>
#include <string.h>

static void write_file(const struct schema *schema, const char *path,
                       void (*write)(const struct schema *, FILE *))
{
    FILE *out = fopen(path, "we");
    if (out)
        write(schema, out);
    if (!out || fclose(out) != 0)
        mistake((struct place){ .file = path }, "%s", strerror(errno));
}

int main(int argc, char **argv)
{
    static struct schema schema;
    if (argc < 6) {
        fputs("usage: sluice-schema HEADER TABLES REFERENCE PYTHON SCHEMA...\n", stderr);
        return 2;
    }
    for (int i = 5; i < argc; i++)
        schema_read(&schema, argv[i]);
    schema_check(&schema);
    write_file(&schema, argv[1], write_header);
    write_file(&schema, argv[2], write_tables);
    write_file(&schema, argv[3], write_reference);
    write_file(&schema, argv[4], write_python);
    return 0;
}
