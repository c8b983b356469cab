# shellcheck shell=bash disable=SC2154
# For fuzz/run: fills the current directory with the files that the targets read, and seeds/TARGET with
# small valid inputs. The speech is the spoken card names of Debian's pocketsphinx-testdata.
cards=/usr/share/pocketsphinx/test/data/cards

# add_seed TARGET [PREFIX]: standard input is a new seed. The prefix is the target's leading byte.
add_seed() {
    mkdir -p "seeds/$1"
    { printf %s "${2:-}" && cat; } >"$(mktemp -p "seeds/$1")"
}
# add_seed_file TARGET PREFIX FILE TEXT: adds a seed and also writes it to FILE.
add_seed_file() {
    printf %b "$4" >"$3"
    add_seed "$1" "$2" <"$3"
}

cp "$cards/001.wav" speech.wav
for extension in wav flac ogg opus mp3 m4a webm wma aiff au caf w64 ts; do
    ffmpeg -nostdin -v error -y -i speech.wav "part.$extension"
    cat "part.$extension" "part.$extension" | add_seed audio
done
sed -E 's/<\/?s>|\(.*//g' "$cards/cards.transcription" >sentences.txt
cat >words.dict <<'END'
;;; cards
ten t eh n
of ah v
of(2) ah
clubs k l ah b z # a suit
four 0.9 f ao r
QUEEN k w iy n
seven s eh v ah n
five f ay v
eight ey t
spades s p ey d z
hearts hh aa r t s
END
{ cat words.dict && echo quince; } | add_seed dictionary
printf 'é\t1.0\t0.2\t1.0\t1.0\te\r\n<unk>\tspn\r\n' | add_seed dictionary

"$senone" lm train -q sentences.txt -o - | add_seed arpa
"$senone" lm train -q sentences.txt --order 1 -o - | gzip | add_seed arpa
for _ in {1..8}; do cat sentences.txt; done >repeated.txt
"$senone" lm train -q repeated.txt --factored --classes 4 -o seed.flm && add_seed factored <seed.flm
"$senone" train -q "$cards/cards.fileids" --fast --dict words.dict --rescore seed.flm -o seed.senone &&
    add_seed model <seed.senone
"$senone" train -q "$cards/cards.fileids" --fast -o seed.senone && add_seed model <seed.senone
"$senone" train -q "$cards/cards.fileids" --fast --links likelihood --link-count 2 -o seed.senone &&
    add_seed model <seed.senone
"$senone" train -q "$cards/cards.fileids" --fast --neural --time-limit 0.001 -o seed.senone &&
    add_seed model <seed.senone
add_seed model <"$root/tests/fixtures/format-1.senone"
echo queens >new.dict

echo '#JSGF V1.0; grammar suits; public <suit> = clubs | hearts;' >suits.gram
add_seed jsgf <<'END'
#JSGF V1.0 UTF-8 en;
grammar cards; import <suits.*>; // a comment
<rank> = /2/ ten {tag} | /0.5/ "the queen" | /1/ 7 | /0/ <VOID>;
/* another */ public <hand> = [please] (<rank> of <suits.suit>)+ <more>*;
<more> = and <rank> (<more> | <NULL>);
END

mkdir -p table scp segments text speakers ids words sidecar tree
for directory in table scp segments text speakers ids words sidecar; do ln -f speech.wav "$directory/a.wav"; done
ln -f speech.wav tree/1-2-0.wav
for directory in scp segments text speakers; do
    echo 'a a.wav' >"$directory/wav.scp"
    echo 'a ten of clubs' >"$directory/text"
done
echo a >words/set.fileids
echo 'ten (a)' >ids/set.transcription
add_seed_file corpus 0 table/list.csv 'path,speaker,text,start,end\na.wav,amina,"Ten, ""of"" clubs",0.1,0:00:01.0\n'
add_seed_file corpus 1 table/list.tsv 'id\tpath\tsentence\r\nu1\ta\tten\r\nu2\t.\\\\a.wav\tfour\r\n'
add_seed_file corpus 2 table/list.jsonl '{"audio_filepath": "a.wav", "text": "ten", "offset": 0.1, "duration": 1}\n'
add_seed_file corpus 3 table/metadata.csv 'a|10 of clubs|ten of clubs\n'
add_seed_file corpus 4 scp/wav.scp 'a a.wav\nb flac -c -d -s a.wav |\n'
add_seed_file corpus 5 segments/segments 'a a 0.1 1.0\n'
add_seed_file corpus 6 text/text 'a ten of clubs\n'
add_seed_file corpus 7 speakers/utt2spk 'a amina\n'
add_seed_file corpus 8 ids/set.fileids 'a\n'
add_seed_file corpus 9 words/set.transcription '<s> ten of(2) <sil> clubs </s> (a)\n'
add_seed_file corpus : sidecar/a.txt '0 5000 ten\n5000 9000 clubs\n'
add_seed_file corpus ';' tree/1-2.trans.txt '1-2-0 TEN OF CLUBS\n'

recording='{"id": "a", "sources": [{"type": "file", "channels": [0], "source": "table/a.wav"}]}'
supervision='{"id": "u", "recording_id": "a", "start": 0.1, "duration": 0.5, "channel": 0, "text": "ten"}'
add_seed manifests 0 <<END
{"id": "c", "type": "MonoCut", "start": 0.2, "duration": 0.8, "recording": $recording, "supervisions": [$supervision]}
END
add_seed_file manifests 1 table/supervisions.jsonl "$supervision\n"
add_seed_file manifests 2 table/recordings.jsonl "$recording\n"
printf ';; comment\na A amina 0.1 1.0 <o,f0> ten { of / @ } clubs\n' | add_seed manifests 3
printf 'a A 0.1 0.3 ten 0.9\na A 0.4 0.2 of\n' | add_seed manifests 4
add_seed manifests 5 <<'END'
a sox "a.wav" -t wav -r 16000 - remix 1 trim 0.1 =0.9 |
b sph2pipe -f wav -p -c 1 -t 0.1:0.9 a.wav |
c cat a.wav | ffmpeg -ss 0.1 -i - -t 0.5 -af 'pan=mono|c0=c0' -f wav - |
END

printf '1:cpu,cpuacct:/job\n0::/user.slice/job\n' | add_seed cgroup 0
echo '150000 100000' | add_seed cgroup 1
echo 'max 100000' | add_seed cgroup 1
echo 1073741824 | add_seed cgroup 2

"$senone" transcribe -q -m seed.senone speech.wav --format textgrid | add_seed tiers 0
printf '%s\n' 'File type = "ooTextFile"' 'Object class = "TextGrid"' '' 0 1 '<exists>' 2 \
    '"IntervalTier"' '"A"' 0 1 1 0 1 '"ten ""of"" clubs"' '"TextTier"' '"p"' 0 1 1 0.5 '"x"' | add_seed tiers 0
add_seed tiers 1 <<'END'
<?xml version="1.0" encoding="UTF-8"?>
<ANNOTATION_DOCUMENT><HEADER><MEDIA_DESCRIPTOR RELATIVE_MEDIA_URL="./a.wav" TIME_ORIGIN="10"/></HEADER>
<TIME_ORDER><TIME_SLOT TIME_SLOT_ID="t1" TIME_VALUE="0"/><TIME_SLOT TIME_SLOT_ID="t2" TIME_VALUE="900"/></TIME_ORDER>
<TIER TIER_ID="ref" PARTICIPANT="A"><ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="a1" TIME_SLOT_REF1="t1"
TIME_SLOT_REF2="t2"><ANNOTATION_VALUE>1</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION></TIER>
<TIER TIER_ID="tx" PARENT_REF="ref"><ANNOTATION><REF_ANNOTATION ANNOTATION_ID="a2" ANNOTATION_REF="a1">
<ANNOTATION_VALUE>ten &amp; clubs</ANNOTATION_VALUE></REF_ANNOTATION></ANNOTATION></TIER></ANNOTATION_DOCUMENT>
END

printf 'u1 Ten of clubs.\nu2 four\n\fu1 ten clubs\nu2 for é\n' | add_seed transcripts 0
printf 'ten of clubs\nfive\n\ftan of clubs\nfive five\n' | add_seed transcripts 1
printf 'ten { of / @ } (uh) clu- (s-1)\n\ften of clubs (s-1)\n' | add_seed transcripts '<'
printf ';; x\nr A s 0.0 2.0 <o> ten { a / b }\nr A s 2.0 3.0 IGNORE_TIME_SEGMENT_IN_SCORING\n\fr A 0.1 0.5 ten 0.9\n' |
    add_seed transcripts 4
printf 'u1 ten\n\f{"id": "u1", "text": "ten", "words": [{"word": "ten", "confidence": 0.5}]}\n' |
    add_seed transcripts 0

examples=$root/docs/examples
{ cat "$examples/weather.json" && printf '\f' && cat "$examples/weather.txt"; } | add_seed hmm
{ cat "$examples/splice.json" && printf '\f' && cat "$examples/splice.fa"; } | add_seed hmm
printf '%s\f0 1\n0.5 2\n\n1,1\n' '{"states": 2, "transitions": "left-to-right", "mixtures": [
    {"mean": [0, 1], "variance": [1, 2]}, [{"weight": 1, "mean": [1, 1], "variance": [1, 1]}]]}' | add_seed hmm
printf '{"states": 2, "transitions": "left-to-right", "dimension": 1, "components": 2}\f1\n2\n4\n3\n' | add_seed hmm

# shellcheck disable=SC2016
echo '"It'\''s well-known," [laughs] $1,200.50 on the 21st, 5% R&D at 9:30 a.m. (cough) example.org' | add_seed text 0
echo "L'appel du 1er mai : 3,5 € ++euh++ <unk>" | add_seed text 1
echo 'Ёж № 2-й İI ọ̀rọ̀' | add_seed text 2

for format in srt vtt json textgrid ctm; do
    "$senone" transcribe -q -m seed.senone speech.wav --format "$format" | add_seed formats
done
printf '@UTF8\n@Begin\n*CHI:\tten <of> [/] of clubs . \025100_900\025\n@End\n' | add_seed formats
printf 'r A s 0.0 2.0 <o> ten { a / b }\n' | add_seed formats
