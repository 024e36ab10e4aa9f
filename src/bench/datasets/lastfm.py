"""Last.fm as Heater split it: three tables of numbered pairs, and each user's friends as a SciPy matrix."""

from scipy.sparse import csr_array, load_npz

from bench import citation
from bench.citation import cite
from bench.data.dataset import PARTS
from bench.data.spec import About, DatasetConfig, Files, Size
from bench.datasets.base import BuiltinDataset, downloads
from bench.importer.readers.pairs import numbered
from bench.importer.readers.raw import Counts, RawData


class LastFm(BuiltinDataset):
    name = "lastfm"
    revision = 1
    layout = "lastfm"
    options = {"cold": "users", "select_k": 20}
    about = About(
        title="Last.fm",
        credit="HetRec 2011 (Cantador, Brusilovsky and Kuflik), from www.last.fm; split by Zhu et al., SIGIR 2020",
        licence="For non-commercial use only.",
        note="The users are cold, and a user's content is their friends. The data is for non-commercial use.",
        size=Size(users=17632, targets=1892, pairs=92834, features=1892),
    )
    citations = [
        cite(
            "cantador2011hetrec",
            "Cantador, Iv{\\'a}n; Brusilovsky, Peter; Kuflik, Tsvi",
            "Second Workshop on Information Heterogeneity and Fusion in Recommender Systems (HetRec 2011)",
            "RecSys",
            2011,
        ),
        citation.HEATER,
    ]
    files = downloads(
        "lastfm",
        "https://raw.githubusercontent.com/Zziwei/Heater--Cold-Start-Recommendation/355b9b85352fc5bfe904280a591d05d7d507467c/data/LastFM",
        train=("train.csv", "04b743f97f0a50d5c691417f2aab74f7396ab07d87ca3f21d229dba920d3e1fd"),
        validation=("vali.csv", "2e6872bb17eb2c926a14ce14c3cb32f40118ef18ae85b7667fe9b5e66eb0662a"),
        test=("test.csv", "36ceedf3a02ee8f6c029ac5fd5418bebe7848461a024f4b0c1c609948e469dae"),
        friends=("user_content.npz", "e3019efbd3c05948a4278bd7485465253fc5d47d7352bea05d877e7602caa8a3"),
    )

    def load(self, files: Files, config: DatasetConfig) -> RawData:
        """The users are cold, so they are the data set's targets."""
        from bench.importer.readers.numbered import read_numbered_parts

        friends = csr_array(load_npz(files["friends"]))
        content = Counts("friends", friends, numbered(friends.shape[1]))
        return read_numbered_parts({part: [files[part]] for part in PARTS}, ("iid", "uid"), content)
