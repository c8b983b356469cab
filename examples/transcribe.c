/* Prints the words of a recording, then each word's times and confidence. */
#include <senone.h>

static void print_transcript(const senone_transcript *transcript)
{
    puts(transcript->text);
    for (size_t i = 0; i < transcript->word_count; i++) {
        const senone_word *word = &transcript->words[i];
        printf("%.3f %.3f %s %.2f\n", word->start, word->end, word->word, word->confidence);
    }
}

int main(int argc, char **argv)
{
    if (argc != 2 && argc != 3) {
        fprintf(stderr, "usage: %s AUDIO [MODEL]\n", argv[0]);
        return 2;
    }
    senone_error error;
    senone_model *model = senone_model_open(argv[2], NULL, &error); /* NULL: bundled model */
    senone_decoder *decoder = model ? senone_decoder_open(model, NULL, &error) : NULL;
    const senone_transcript *transcript =
        decoder ? senone_transcribe_file(decoder, argv[1], &error) : NULL;
    const int status = transcript ? 0 : 1;
    if (transcript)
        print_transcript(transcript);
    else
        fprintf(stderr, "%s\n", error.message);
    senone_decoder_close(decoder); /* frees the transcript too */
    senone_model_close(model);
    return status;
}
