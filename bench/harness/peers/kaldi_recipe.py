"""The GMM stages of Kaldi's mini_librispeech recipe, on one core.

conda-forge ships Kaldi's programs without its egs/ scripts, so this calls the programs directly.
It is a standalone script, so that the driver can time each command as one process:

    kaldi_recipe.py train DIRECTORY MANIFEST DICTIONARY ARPA   all stages, and the SAT model's graph
    kaldi_recipe.py graph DIRECTORY                            the LDA+MLLT model's graph
    kaldi_recipe.py decode DIRECTORY MANIFEST BEAM             one pass with the LDA+MLLT model
    kaldi_recipe.py decode-adapted DIRECTORY MANIFEST          fMLLR decoding with the SAT model

All paths are absolute. $KALDI_BIN is the directory of the programs.
Decoding prints "id words" lines.
"""

import csv
import math
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable
from pathlib import Path

Lexicon = list[tuple[str, tuple[str, ...]]]
Row = dict[str, str]

POSITION_SUFFIXES = "_B", "_E", "_I", "_S"
# SIL and SPN, each bare and with the four suffixes, come first in the phone table.
SILENCE_PHONE_IDS = ":".join(map(str, range(1, 11)))
MONOPHONE_UTTERANCE_COUNT = 500
MONOPHONE_REALIGNMENTS = (*range(1, 11), 12, 14, 16, 18, 20, 23, 26, 29, 32, 35, 38)
TRIPHONE_REALIGNMENTS = 10, 20, 30
TRANSFORM_ITERATIONS = 2, 4, 6, 12
ALIGNMENT_SCALES = "--transition-scale=1.0 --acoustic-scale=0.1 --self-loop-scale=0.1"
ADAPTATION_SCALE = "--acoustic-scale=0.083333"
DECODING_SCALE = "--acoustic-scale=0.0667"  # LM weight 15
SPLICE = "splice-feats --left-context=3 --right-context=3 ark:cmn ark:-"


def run_pipeline(*commands: str) -> None:
    """Commands name only files under the current directory, so nothing needs quoting."""
    subprocess.run(["bash", "-o", "pipefail", "-c", " | ".join(commands)], check=True)


def write_rows(name: str, rows: Iterable[Iterable[object]]) -> None:
    Path(name).write_text("".join(" ".join(map(str, row)) + "\n" for row in rows))


def write_symbol_table(name: str, symbols: Iterable[str]) -> dict[str, int]:
    ids = {symbol: index for index, symbol in enumerate(["<eps>", *symbols])}
    write_rows(name, ids.items())
    return ids


def read_manifest(path: Path) -> list[Row]:
    with path.open() as file:
        rows = sorted(
            csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE), key=lambda row: row["id"]
        )
    return [{**row, "path": str(path.parent / row["path"])} for row in rows]


def extract_features(rows: list[Row]) -> None:
    """Writes `cmn`: MFCCs with per-speaker mean normalization."""
    speaker_utterances = defaultdict(list)
    for row in rows:
        speaker_utterances[row["speaker"]].append(row["id"])
    write_rows("wav.scp", ((row["id"], row["path"]) for row in rows))
    write_rows("utt2spk", ((row["id"], row["speaker"]) for row in rows))
    write_rows("spk2utt", ([speaker, *ids] for speaker, ids in speaker_utterances.items()))
    run_pipeline(
        "compute-mfcc-feats --use-energy=false --dither=0 scp:wav.scp ark,scp:mfcc,mfcc.scp"
    )
    run_pipeline("compute-cmvn-stats --spk2utt=ark:spk2utt scp:mfcc.scp ark:means")
    run_pipeline("apply-cmvn --utt2spk=ark:utt2spk ark:means scp:mfcc.scp ark:cmn")


def read_lexicon(dictionary: Path, vocabulary: Container[str]) -> Lexicon:
    """Returns the pronunciations of `vocabulary`, with word-position-dependent phones."""
    entries: set[tuple[str, tuple[str, ...]]] = {("<unk>", ("SPN_S",))}
    for line in dictionary.read_text().splitlines():
        word, *phones = line.split()
        word = re.sub(r"\(\d+\)$", "", word).lower()
        if word in vocabulary:
            suffixes = ["_S"] if len(phones) == 1 else ["_B", *["_I"] * (len(phones) - 2), "_E"]
            entries.add((word, tuple(map(str.__add__, phones, suffixes))))
    return sorted(entries)


def add_disambiguation_symbols(lexicon: Lexicon) -> tuple[Lexicon, int]:
    """Appends #1, #2... to homophones. Position suffixes already make the lexicon prefix-free."""
    totals = Counter(phones for _, phones in lexicon)
    seen: Counter[tuple[str, ...]] = Counter()
    result = []
    for word, phones in lexicon:
        seen[phones] += 1
        result.append((word, (*phones, f"#{seen[phones]}") if totals[phones] > 1 else phones))
    return result, max(totals.values())


def compile_lexicon(name: str, lexicon: Lexicon, silence_symbol: str | None) -> None:
    """Optional silence has probability 0.5. `silence_symbol` disambiguates it, for decoding."""
    cost, loop_state, silence_state, state_count = math.log(2), 1, 2, 4
    arcs: list[tuple[object, ...]] = [
        (0, loop_state, "<eps>", "<eps>", cost),
        (0, silence_state, "<eps>", "<eps>", cost),
    ]
    if silence_symbol:
        arcs += (
            (silence_state, 3, "SIL", "<eps>"),
            (3, loop_state, silence_symbol, "<eps>"),
            (loop_state, loop_state, "#0", "#0"),
        )
    else:
        arcs.append((silence_state, loop_state, "SIL", "<eps>"))
    for word, phones in lexicon:
        state, output = loop_state, word
        for phone in phones[:-1]:
            arcs.append((state, state_count, phone, output))
            state, state_count, output = state_count, state_count + 1, "<eps>"
        arcs += (
            (state, target, phones[-1], output, cost) for target in (loop_state, silence_state)
        )
    write_rows("lexicon.txt", [*arcs, (loop_state,)])
    run_pipeline(
        "fstcompile --isymbols=phones.txt --osymbols=words.txt lexicon.txt",
        f"fstarcsort --sort_type=olabel >{name}",
    )


def write_topology(silence_ids: list[int], speech_ids: list[int]) -> None:
    """Speech phones have three left-to-right states; silence has five, the middle ones ergodic."""
    speech = [{state: 0.75, state + 1: 0.25} for state in range(3)]
    silence = [
        dict.fromkeys(range(4), 0.25),
        *[dict.fromkeys(range(1, 5), 0.25)] * 3,
        {4: 0.75, 5: 0.25},
    ]
    rows: list[list[object]] = [["<Topology>"]]
    for phone_ids, states in (speech_ids, speech), (silence_ids, silence):
        rows.append(["<TopologyEntry> <ForPhones>", *phone_ids, "</ForPhones>"])
        for state, transitions in enumerate(states):
            arcs = (
                f"<Transition> {target} {probability}"
                for target, probability in transitions.items()
            )
            rows.append([f"<State> {state} <PdfClass> {state}", *arcs, "</State>"])
        rows.append([f"<State> {len(states)} </State> </TopologyEntry>"])
    write_rows("topo", [*rows, ["</Topology>"]])


def prepare_language(rows: list[Row], dictionary: Path, arpa: Path) -> None:
    """Writes the symbol tables, the lexicon and LM transducers, and the integer transcripts."""
    arpa_text = arpa.read_text().lower()
    Path("lm.arpa").write_text(arpa_text)
    transcripts = {row["id"]: row["text"].lower().split() for row in rows}
    vocabulary = set(arpa_text.partition("\\2-grams:")[0].split()).union(*transcripts.values())
    lexicon = read_lexicon(dictionary, vocabulary)
    disambiguated_lexicon, max_homophone_count = add_disambiguation_symbols(lexicon)
    symbols = [f"#{index}" for index in range(max_homophone_count + 2)]

    bases = sorted({phone[:-2] for _, phones in lexicon for phone in phones} - {"SPN"})
    silence_sets = [
        [base + suffix for suffix in ("", *POSITION_SUFFIXES)] for base in ("SIL", "SPN")
    ]
    speech_sets = [[base + suffix for suffix in POSITION_SUFFIXES] for base in bases]
    phones = [phone for phone_set in silence_sets + speech_sets for phone in phone_set]
    phone_ids = write_symbol_table("phones.txt", phones + symbols)
    word_ids = write_symbol_table("words.txt", [*sorted(dict(lexicon)), "#0", "<s>", "</s>"])

    def get_ids(phone_sets: Iterable[Iterable[str]]) -> list[list[int]]:
        return [[phone_ids[phone] for phone in phone_set] for phone_set in phone_sets]

    silence_ids, speech_ids = get_ids([phones[:10], phones[10:]])
    write_topology(silence_ids, speech_ids)
    write_rows("disambig.int", get_ids([symbol] for symbol in symbols))
    write_rows("sets.int", get_ids(silence_sets + speech_sets))
    write_rows("roots.int", (["shared split", *ids] for ids in get_ids(silence_sets + speech_sets)))
    position_questions = get_ids(
        [*zip(*speech_sets, strict=True), *zip(*silence_sets, strict=True)]
    )
    write_rows("extra_questions.int", [silence_ids, speech_ids, *position_questions])
    write_rows(
        "text.int",
        (
            [name, *(word_ids.get(word, word_ids["<unk>"]) for word in words)]
            for name, words in transcripts.items()
        ),
    )
    compile_lexicon("L.fst", lexicon, None)
    compile_lexicon("L_disambig.fst", disambiguated_lexicon, symbols[-1])
    run_pipeline("arpa2fst --disambig-symbol='#0' --read-symbol-table=words.txt lm.arpa G.fst")
    run_pipeline(
        "fsttablecompose L_disambig.fst G.fst",
        "fstdeterminizestar --use-log=true",
        "fstminimizeencoded",
        "fstpushspecial",
        "fstcomposecontext --read-disambig-syms=disambig.int ilabels",
        "fstarcsort --sort_type=ilabel >CLG.fst",
    )


def compile_decoding_graph(stage: str) -> None:
    run_pipeline(
        f"make-h-transducer --disambig-syms-out=h.int ilabels {stage}/tree {stage}/final.mdl H.fst"
    )
    run_pipeline(
        "fsttablecompose H.fst CLG.fst",
        "fstdeterminizestar --use-log=true",
        "fstrmsymbols h.int",
        "fstrmepslocal",
        "fstminimizeencoded",
        f"add-self-loops --self-loop-scale=0.1 --reorder=true {stage}/final.mdl",
        "fstconvert --fst_type=const >partial.fst",
    )
    Path("partial.fst").rename(f"{stage}/HCLG.fst")


# Training works on the files `mdl`, `tree`, `feats`, `graphs` and `ali` of the current directory.


def compile_training_graphs(transcripts: str = "text.int") -> None:
    run_pipeline(
        f"compile-train-graphs --read-disambig-syms=disambig.int "
        f"tree mdl L.fst ark:{transcripts} ark:graphs"
    )


def align_features(silence_boost: float, beam: int = 10) -> None:
    run_pipeline(
        f"gmm-boost-silence --boost={silence_boost} 1 mdl -",
        f"gmm-align-compiled {ALIGNMENT_SCALES} --beam={beam} --retry-beam={4 * beam} "
        "- ark:graphs ark,s,cs:feats ark:ali",
    )


def update_model(gaussian_count: int, options: str = "") -> None:
    run_pipeline("gmm-acc-stats-ali mdl ark:feats ark,s,cs:ali acc")
    run_pipeline(f"gmm-est {options} --power=0.25 --mix-up={gaussian_count} mdl acc mdl")


def run_with_speech_posteriors(command: str) -> None:
    """`command` reads the alignments' posteriors, without silence, from standard input."""
    run_pipeline(
        "ali-to-post ark:ali ark:-",
        f"weight-silence-post 0.0 {SILENCE_PHONE_IDS} mdl ark:- ark:-",
        command,
    )


def train_monophones(rows: list[Row], phone_set_count: int) -> None:
    by_size = sorted(rows, key=lambda row: Path(row["path"]).stat().st_size)
    write_rows("shortest", sorted([row["id"]] for row in by_size[:MONOPHONE_UTTERANCE_COUNT]))
    run_pipeline("subset-feats --include=shortest ark:cmn ark:-", "add-deltas ark:- ark:feats")
    run_pipeline("awk 'NR == FNR { ids[$1]; next } $1 in ids' shortest text.int >shortest.int")
    run_pipeline("gmm-init-mono --shared-phones=sets.int --train-feats=ark:feats topo 39 mdl tree")
    compile_training_graphs("shortest.int")
    run_pipeline("align-equal-compiled ark:graphs ark,s,cs:feats ark:ali")
    state_count = 3 * phone_set_count + 4  # the two silence phones have five states
    update_model(state_count, "--min-gaussian-occupancy=3")
    for iteration in range(1, 40):
        if iteration in MONOPHONE_REALIGNMENTS:
            align_features(1.25, beam=6 if iteration == 1 else 10)
        update_model(state_count + (1000 - state_count) // 30 * min(iteration - 1, 30))


def train_triphones(
    stage: str,
    leaf_count: int,
    gaussian_count: int,
    silence_boost: float = 1.0,
    update_transform: Callable[[], None] | None = None,
) -> None:
    """Builds a tree from the current alignments and features, then trains its GMMs."""
    run_pipeline(
        f"acc-tree-stats --ci-phones={SILENCE_PHONE_IDS} mdl ark:feats ark,s,cs:ali treeacc"
    )
    run_pipeline("cluster-phones treeacc sets.int questions.int")
    run_pipeline("cat questions.int extra_questions.int", "compile-questions topo - questions.qst")
    run_pipeline(
        f"build-tree --max-leaves={leaf_count} --cluster-thresh=-1 "
        "treeacc roots.int questions.qst topo tree"
    )
    Path("mdl").rename("previous.mdl")
    Path("ali").rename("previous.ali")
    run_pipeline("gmm-init-model --write-occs=occs tree treeacc topo mdl")
    run_pipeline(f"gmm-mixup --mix-up={leaf_count} mdl occs mdl")
    run_pipeline("convert-ali previous.mdl mdl tree ark:previous.ali ark:ali")
    compile_training_graphs()
    for iteration in range(1, 35):
        if iteration in TRIPHONE_REALIGNMENTS:
            align_features(silence_boost)
        if update_transform and iteration in TRANSFORM_ITERATIONS:
            update_transform()
        update_model(leaf_count + (gaussian_count - leaf_count) // 25 * min(iteration - 1, 25))
    Path(stage).mkdir(exist_ok=True)
    shutil.copyfile("mdl", f"{stage}/final.mdl")
    shutil.copyfile("tree", f"{stage}/tree")


def project_features(matrix: str, output: str) -> None:
    run_pipeline(SPLICE, f"transform-feats {matrix} ark:- ark:{output}")


def update_mllt() -> None:
    run_with_speech_posteriors("gmm-acc-mllt --rand-prune=4.0 mdl ark:feats ark,s,cs:- mllt.acc")
    run_pipeline("est-mllt mllt.mat mllt.acc")
    run_pipeline("gmm-transform-means mllt.mat mdl mdl")
    run_pipeline("compose-transforms mllt.mat final.mat final.mat")
    project_features("final.mat", "feats")


def apply_fmllr_update() -> None:
    """Applies the speakers' transforms in `fmllr` to `feats`, in place."""
    run_pipeline("transform-feats --utt2spk=ark:utt2spk ark:fmllr ark:feats ark:transformed")
    Path("transformed").rename("feats")


def update_fmllr() -> None:
    run_with_speech_posteriors(
        "gmm-est-fmllr --spk2utt=ark:spk2utt mdl ark,s,cs:feats ark,s,cs:- ark:fmllr"
    )
    apply_fmllr_update()


def train_models(manifest: Path, dictionary: Path, arpa: Path) -> None:
    rows = read_manifest(manifest)
    extract_features(rows)
    prepare_language(rows, dictionary, arpa)
    train_monophones(rows, len(Path("sets.int").read_text().splitlines()))

    run_pipeline("add-deltas ark:cmn ark:feats")
    compile_training_graphs()
    align_features(1.25)
    train_triphones("deltas", 2000, 10000, silence_boost=1.25)

    align_features(1.0)
    run_with_speech_posteriors(f"acc-lda --rand-prune=4.0 mdl 'ark:{SPLICE} |' ark,s,cs:- lda.acc")
    run_pipeline("est-lda --dim=40 final.mat lda.acc")
    project_features("final.mat", "feats")
    train_triphones("lda_mllt", 2500, 15000, update_transform=update_mllt)

    align_features(1.0)
    shutil.copyfile("feats", "untransformed")
    update_fmllr()
    train_triphones("sat", 2500, 15000, update_transform=update_fmllr)
    # The speaker-independent model for the first decoding pass.
    run_pipeline(
        "ali-to-post ark:ali ark:-",
        "gmm-acc-stats-twofeats mdl ark:feats ark,s,cs:untransformed ark,s,cs:- acc",
    )
    run_pipeline("gmm-est --remove-low-count-gaussians=false mdl acc sat/final.alimdl")
    compile_decoding_graph("sat")


def decode_one_pass(beam: float) -> None:
    run_pipeline(
        f"gmm-decode-faster --beam={beam} --max-active=7000 {DECODING_SCALE} "
        "models/lda_mllt/final.mdl models/lda_mllt/HCLG.fst ark:feats ark,t:hypotheses"
    )


def decode_adapted() -> None:
    """Two lattice passes, each followed by fMLLR estimation, then acoustic rescoring."""
    model, si_model = "models/sat/final.mdl", "models/sat/final.alimdl"
    decode = f"gmm-latgen-faster {ADAPTATION_SCALE} --lattice-beam=6 --allow-partial=true"
    operands = "models/sat/HCLG.fst ark:feats ark:lattices"
    weight_silence = f"weight-silence-post 0.01 {SILENCE_PHONE_IDS} {model} ark:- ark:-"
    fmllr_operands = f"--spk2utt=ark:spk2utt {model} ark,s,cs:feats ark,s,cs:- ark:fmllr"
    run_pipeline(f"{decode} --beam=10 --max-active=2000 {si_model} {operands}")
    run_pipeline(
        f"lattice-to-post {ADAPTATION_SCALE} ark:lattices ark:-",
        weight_silence,
        f"gmm-post-to-gpost {si_model} ark:feats ark,s,cs:- ark:-",
        f"gmm-est-fmllr-gpost {fmllr_operands}",
    )
    apply_fmllr_update()
    run_pipeline(
        f"{decode} --beam=13 --max-active=7000 --determinize-lattice=false {model} {operands}"
    )
    run_pipeline(
        f"lattice-determinize-pruned {ADAPTATION_SCALE} --beam=4 ark:lattices ark:-",
        f"lattice-to-post {ADAPTATION_SCALE} ark:- ark:-",
        weight_silence,
        f"gmm-est-fmllr {fmllr_operands}",
    )
    apply_fmllr_update()
    run_pipeline(
        f"gmm-rescore-lattice {model} ark:lattices ark,s,cs:feats ark:-",
        f"lattice-determinize-pruned {ADAPTATION_SCALE} --beam=6 ark:- ark:-",
        f"lattice-best-path {DECODING_SCALE} ark:- ark,t:hypotheses",
    )


def print_transcripts(directory: Path, manifest: Path, decode: Callable[[], None]) -> None:
    with tempfile.TemporaryDirectory() as temporary_directory:
        os.chdir(temporary_directory)
        Path("models").symlink_to(directory)
        extract_features(read_manifest(manifest))
        project_features("models/final.mat", "feats")
        decode()
        words = Path("models/words.txt").read_text().split()[::2]
        for line in Path("hypotheses").read_text().splitlines():
            utterance_id, *word_ids = line.split()
            print(utterance_id, *(words[int(word_id)] for word_id in word_ids))


def main() -> None:
    os.environ["PATH"] = os.environ["KALDI_BIN"] + os.pathsep + os.environ["PATH"]
    match sys.argv[1:]:
        case ["train", directory, manifest, dictionary, arpa]:
            Path(directory).mkdir(exist_ok=True)
            os.chdir(directory)
            train_models(Path(manifest), Path(dictionary), Path(arpa))
        case ["graph", directory]:
            os.chdir(directory)
            compile_decoding_graph("lda_mllt")
        case ["decode", directory, manifest, beam]:
            print_transcripts(Path(directory), Path(manifest), lambda: decode_one_pass(float(beam)))
        case ["decode-adapted", directory, manifest]:
            print_transcripts(Path(directory), Path(manifest), decode_adapted)
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main()
