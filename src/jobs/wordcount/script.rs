//! Distinguishes Chinese from other text, including Japanese, which also uses Han characters.

use std::sync::LazyLock;

/// Common characters that only Japanese uses: they are in JIS X 0208, but in neither GB 2312 nor Big5.
const JAPANESE_FORMS: &str = "乗亜仏伝価倹働児円処剣剤剰労勧単厳収営団囲図圏圧塁増壊壌売変奨嬢実対専峠巣帰庁広廃弾従応悩悪戦戯戻払\
    抜択拝拠拡挙挿捜掲揺摂撃斎暁暦桜検楽様権歓気沢涙済渋渓満焼犠猟獣畳発県砕穂穏粛経絵継続総縁縄縦繊聴脳臓舗荘薬蛍覚観訳読謡譲転軽\
    辺込遅酔醸釈鉄鉱銭関闘険隠雑霊顕駅駆騒験髄髪鶏黙両栄塩亀仮枠畑竜滝歯齢覧";

/// A line is Japanese if it has at least one Japanese character per this many Han characters.
const HAN_COUNT_PER_JAPANESE_CHARACTER: u64 = 20;

/// A bit set of the code points below U+10000 that contains kana and [`JAPANESE_FORMS`].
static JAPANESE_CHARACTERS: LazyLock<[u64; 1024]> = LazyLock::new(|| {
    let mut bit_set = [0; 1024];
    // The ranges exclude the middle dot and the prolonged sound mark, which Chinese text uses too.
    let kana = ('ぁ'..='ゖ').chain('ァ'..='ヺ').chain('ｦ'..='ﾝ');
    for character in kana.chain(['々']).chain(JAPANESE_FORMS.chars()) {
        let code_point = character as usize;
        bit_set[code_point / 64] |= 1 << (code_point % 64);
    }
    bit_set
});

/// Whether `line` has Han characters and is not Japanese.
pub fn is_chinese(line: &str) -> bool {
    let japanese_characters = &*JAPANESE_CHARACTERS;
    let mut han_count = 0;
    let mut japanese_count = 0;
    for character in line.chars() {
        let code_point = character as usize;
        han_count += u64::from(is_han(character));
        japanese_count += japanese_characters.get(code_point / 64).map_or(0, |bits| bits >> (code_point % 64) & 1);
    }
    han_count > HAN_COUNT_PER_JAPANESE_CHARACTER * japanese_count
}

#[inline]
pub fn is_han(character: char) -> bool {
    matches!(
        character,
        '\u{4e00}'..='\u{9fff}' | '\u{3400}'..='\u{4dbf}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{3ffff}'
    )
}

/// Whether `character` is Chinese punctuation or a box-drawing character. These always end a word, although Unicode's
/// rules would keep `1，2` together.
#[inline]
pub fn is_cjk_punctuation(character: char) -> bool {
    matches!(character, '\u{3000}'..='。' | '〈'..='】' | '─'..='╿')
        || matches!(character, '！' | '（' | '）' | '，' | '：' | '；' | '？' | '“' | '”' | '—' | '…')
}
